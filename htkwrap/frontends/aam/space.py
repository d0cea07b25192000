"""Whether a recipe's faces are measured in each speaker's own space, or in one that is common to all."""

from collections.abc import Collection

from htkwrap.errors import HtkwrapError
from htkwrap.frontends.aam.common_space import SHAPE_MEASURES, is_known_layout
from htkwrap.recipe.aam import AamSettings, FeatureModelSettings, auto_values
from htkwrap.recipe.presets import AUTO
from htkwrap.recipe.schema import Recipe

POOLED_SHAPE_MEASURES = 3
"""The lips' opening, width and height. The finer measures follow each AAM's own modes, so they carry over badly."""


def settings_for(recipe: Recipe, layouts: Collection[int], pools_models: bool) -> AamSettings:
    """The recipe's ``aam`` section, with its ``space`` settled.

    layouts: the numbers of points in the speakers' labelled frames.
    pools_models: whether one recogniser gets features from several AAMs.
    """
    given, automatic = recipe.aam, auto_values(recipe.aam) if recipe.preset == AUTO else {}
    settings = recipe.chosen(automatic).aam
    has_measures = not given.lip_points and all(map(is_known_layout, layouts))
    if not (pools_models or given.space == "common"):
        fits = automatic and has_measures and not _obstacle(given, has_measures)
        return settings.model_copy(update={"space": "common"}) if fits else settings
    if obstacle := _obstacle(given, has_measures):
        need = "Pooled speakers need features in one space" if pools_models else "aam.space is common"
        other = ", or give every speaker the same folder as corpus.landmarks" * pools_models
        raise HtkwrapError(f"{need}, but {obstacle}{other}.")
    parameters = given.parameters if has_measures else "appearance"
    common = {"space": "common", "appearance": "dct", "parameters": parameters}
    fewer = {"shape_modes": POOLED_SHAPE_MEASURES} if pools_models and not given.shape_modes else {}
    return settings.model_copy(update=common | fewer)


def settings_like(trained: AamSettings, recipe: Recipe) -> AamSettings:
    """A saved lip-reader's features, with the recipe's own lip points and limits on tracking."""
    if trained.space != "common":
        raise HtkwrapError(
            "The model's features are the modes of its own speaker's AAM, which mean nothing on another face. "
            "Train it again with `aam: {space: common}`."
        )
    features = set(FeatureModelSettings.model_fields) - {"lip_points"}
    return recipe.aam.model_copy(update={key: getattr(trained, key) for key in features})


def _obstacle(given: AamSettings, has_measures: bool) -> str:
    """What the recipe asks for that the common space lacks, with the remedy."""
    asked, textured = given.model_fields_set, given.parameters != "shape"
    if given.space == "own":
        return "aam.space is own. Remove that key"
    if textured and "appearance" in asked and given.appearance == "pca":
        return "`aam.appearance: pca` gives each speaker their own modes. Use dct"
    if textured and given.warp == "shape":
        return "`aam.warp: shape` warps each speaker to their own shape. Use pose"
    if given.parameters == "appearance":
        return ""
    if (given.shape_modes or 0) > SHAPE_MEASURES:
        return f"faces have only {SHAPE_MEASURES} shape parameters in common. Lower aam.shape_modes"
    if not has_measures and asked & {"parameters", "shape_modes"}:
        return "common shape parameters need htkwrap's or iBUG's landmarks. Set aam.parameters to appearance"
    return ""
