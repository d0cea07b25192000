"""The studies by name. Their code lies in higher layers, and is imported only when it is needed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from htkwrap.recipe.segments import REPETITION


@dataclass(frozen=True)
class StudyKind:
    """code: the class that runs it, as in ``studies/protocol.py``.
    page: its function from a ``Run`` to a ``Page``, without the banners and settings that every report has.
    on_segments: whether each model is trained on its own segments. Such studies can also test viewers.
    defaults: by section, the settings whose defaults are the study's own.
    """

    code: str
    page: str
    on_segments: bool = False
    defaults: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


STUDIES = {
    "viseme-sweep": StudyKind("htkwrap.studies.viseme_sweep:VisemeSweep", "htkwrap.report.sweep:page"),
    "recognition": StudyKind("htkwrap.studies.recognition:Recognition", "htkwrap.report.recognition:page"),
    "isolated-words": StudyKind(
        "htkwrap.studies.isolated_words:IsolatedWords",
        "htkwrap.report.hilder.page:page",
        on_segments=True,
        defaults={
            "model": {"states": 16, "mixtures": 3},
            "folds": {"leave_out": REPETITION},
            "decoding": {"network": "loop"},
        },
    ),
    "segmented-phones": StudyKind(
        "htkwrap.studies.segmented_phones:SegmentedPhones",
        "htkwrap.report.hilder.page:page",
        on_segments=True,
        defaults={"folds": {"test": "partition"}, "decoding": {"network": "loop"}},
    ),
}
SEGMENT_STUDIES = tuple(name for name, kind in STUDIES.items() if kind.on_segments)


def with_study_defaults(recipe: Any) -> Any:
    """A recipe's values, before validation, with the defaults that are its study's own."""
    if not isinstance(recipe, Mapping) or recipe.get("study") not in tuple(STUDIES):  # it may be unhashable
        return recipe
    filled = dict(recipe)
    for name, defaults in STUDIES[recipe["study"]].defaults.items():
        given = recipe.get(name, {})
        if isinstance(given, Mapping) and not (name == "folds" and _other_folds(given, defaults)):
            filled[name] = {**given, **{key: value for key, value in defaults.items() if given.get(key) is None}}
    return filled


def _other_folds(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> bool:
    """Whether the recipe asks for another kind of folds than its study's own."""
    keys = {key for key, value in given.items() if value}
    return bool(keys if "leave_out" in defaults else keys & {"file", "leave_out"})
