"""How compared runs differ in their settings, inputs and training."""

from collections.abc import Mapping, Sequence

from htkwrap.experiment.run_tables import RunTables
from htkwrap.report.analysis import Point
from htkwrap.report.diagnostics import passes_of, read_training
from htkwrap.report.page import Block
from htkwrap.report.provenance import choices, chosen_values, fingerprints, setting_text
from htkwrap.report.tables import Column, Table

Runs = Mapping[str, RunTables]
Differing = dict[str, dict[str, str]]
"""For each setting, version and input that is not the same in all runs, its value in each run."""
_MOST_SETTINGS, _LONGEST_VALUE = 6, 40


def differing(runs: Runs) -> Differing:
    files = {run: dict(run.rows("inputs.csv", "file", "sha256")) for run in runs.values()}
    shared = sorted(set.intersection(*map(set, files.values())))

    def facts(run: RunTables) -> dict[str, object]:
        versions = {f"version of {part}": version for part, version in run.manifest.get("versions", {}).items()}
        inputs = fingerprints(run) | {name: files[run][name] for name in shared}
        chosen = {key: f"auto: {values}" for key, values in choices(run).items()}
        return run.settings | chosen | versions | {f"input {name}": digest[:12] for name, digest in inputs.items()}

    values = {name: facts(run) for name, run in runs.items()}
    keys = dict.fromkeys(key for each in values.values() for key in each)
    texts = {key: {name: setting_text(each.get(key)) for name, each in values.items()} for key in keys}
    return {key: each for key, each in texts.items() if len(set(each.values())) > 1}


def settings_block(runs: Runs, settings: Differing) -> Block:
    if not settings:
        if all("files" in fingerprints(run) for run in runs.values()):
            return "The runs have the same settings, versions and inputs."
        return "Settings, versions, features, transcripts and dictionaries agree. No hashes were kept of other files."
    columns = [Column("Setting"), *(Column(name, key=name) for name in runs)]
    rows = [(key, *values.values()) for key, values in settings.items()]
    return Table("settings", "Settings, versions and fingerprints of inputs that differ.", columns, rows)


def named_settings(settings: Differing, first: str, name: str) -> str:
    """A sentence on what sets a run apart from the first. What the user set comes before what ``auto`` chose."""
    own = {key: (each[name], each[first]) for key, each in settings.items() if each[name] != each[first]}
    kinds = {"input ": "inputs", "version of ": "versions"}
    keys = [key for key in own if not key.startswith(tuple(kinds))]
    keys.sort(key=lambda key: sum(value.startswith("auto: ") for value in own[key]))
    parts = [
        key + f" ({' against '.join(own[key])})" * (max(map(len, own[key])) <= _LONGEST_VALUE)
        for key in keys[:_MOST_SETTINGS]
    ]
    parts += [f"{len(keys) - _MOST_SETTINGS} more"] * (len(keys) > _MOST_SETTINGS)
    parts += [f"its {kind}" for start, kind in kinds.items() if any(key.startswith(start) for key in own)]
    return f"{name} differs from {first} in {', '.join(parts)}." if parts else f"{name} has the settings of {first}."


def unequal_training(runs: Runs, pairs: Sequence[tuple[Point, Point]]) -> str:
    """A sentence on how a run's training differs from the first run's. Each pair has the first run's point last."""
    (first, theirs), (name, ours) = runs.items()
    logs, unlike = (read_training(ours), read_training(theirs)), dict[str, list[str]]()
    for pair in pairs:
        passes = [passes_of([point], log) for point, log in zip(pair, logs, strict=True)]
        if all(passes) and passes[0] != passes[1]:
            unlike.setdefault(" passes against ".join(passes), []).append(pair[0].name)
    parts = [
        f"{passes} ({units[0]}{f' and {len(units) - 1} more' * (len(units) > 1)})" for passes, units in unlike.items()
    ]
    for noun, count in ("training utterances a fold", _utterances), ("Gaussians a state", _mixtures):
        counts = count(ours), count(theirs)
        if all(counts) and counts[0] != counts[1]:
            parts.append(f"{counts[0]} {noun} against {counts[1]}")
    return f"Training was unequal. Compared with {first}, {name} had {'; '.join(parts)}." if parts else ""


def _utterances(run: RunTables) -> str:
    """The mean number that a set of models was trained on."""
    folds = run.table(run.folds_name, "speaker", "fold", "role")
    trained = folds[folds["role"] == "train"]
    pooled = run.unseen_speakers or "pooled" in map(run.settings.get, ("model.speakers", "segments.speakers"))
    return f"{trained.groupby(['fold'] if pooled else ['speaker', 'fold']).size().mean():,.0f}" if len(trained) else ""


def _mixtures(run: RunTables) -> str:
    chosen = chosen_values(run).get("model.mixtures")
    return " or ".join(sorted(chosen)) if chosen else str(run.settings.get("model.mixtures", ""))
