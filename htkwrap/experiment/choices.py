"""Saying what ``preset: auto`` will choose, and what it has chosen."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from htkwrap.experiment.auto import settings_for
from htkwrap.experiment.experiment import Experiment, Result
from htkwrap.recipe.aam import auto_values
from htkwrap.recipe.grid import point_name
from htkwrap.recipe.presets import AUTO_KEYS
from htkwrap.recipe.shaping import as_typed

_TUNED = ("decoding.scale", "decoding.penalty", "decoding.sound_weight")


def forecast(experiment: Experiment) -> list[str]:
    """Each open key, how it is chosen, and its candidates in the first fold where they are known before training."""
    if not (keys := [key for key in _open_keys(experiment, with_tune=True) if key not in _TUNED]):
        return []
    speaker, examples = next(iter(experiment.examples.items()))
    split, video = experiment.splits[speaker][0], auto_values(experiment.recipe.aam)
    candidates = [recipe.by_key() | video for recipe in settings_for(experiment, examples, split)]
    lines = [f"Each fold chooses these from its training utterances (preset: auto). For {speaker}, fold {split.name}:"]
    for key in keys:
        values = " or ".join(dict.fromkeys(as_typed(candidate[key]) for candidate in candidates))
        known = key in video or not experiment.corpus.recorded
        lines.append(f"  {key}{f' = {values}' * known}: {AUTO_KEYS[key]}")
    return lines


def chosen_rows(experiment: Experiment) -> Iterator[tuple[str, ...]]:
    """What ``auto`` chose in each fold. The scale and the penalty are those of its first units."""
    recipe = experiment.recipe
    keys = _open_keys(experiment, with_tune=False)
    firsts: dict[tuple[str, ...], Result] = {}
    for result in experiment.results:
        firsts.setdefault((result.split.speaker, result.condition.examples.feature_set, result.split.name), result)
    for place, result in firsts.items():
        chosen = result.chosen | auto_values(recipe.aam)
        yield from ((*place, key, as_typed(chosen[key])) for key in keys)


def as_comments(experiments: Sequence[Experiment]) -> str:
    """The same for the end of ``recipe.yaml``."""
    lines = []
    for experiment in experiments:
        for (speaker, features, fold), rows in groupby(chosen_rows(experiment), lambda row: row[:3]):
            where = filter(
                None, [point_name(experiment.point.values), speaker, features * (features != "full"), f"fold {fold}"]
            )
            lines.append(f"{', '.join(where)}: {'; '.join(f'{key}={value}' for *_, key, value in rows)}")
    printable = ("".join(filter(str.isprintable, line)) for line in ["What `auto` chose:", *lines] if lines)
    return "".join(f"# {line}\n" for line in printable)


def _open_keys(experiment: Experiment, with_tune: bool) -> list[str]:
    keys = (
        key for key in experiment.recipe.open_keys if experiment.corpus.clips == "video" or not key.startswith("aam.")
    )
    return [key for key in keys if with_tune or key != "decoding.tune"]
