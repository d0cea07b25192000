"""How training went, and the worst utterances."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np

from htkwrap.corpus.splits import POOLED
from htkwrap.evaluation.edit_distance import align_words
from htkwrap.experiment.run_tables import RunTables
from htkwrap.report.analysis import Analysis, Point
from htkwrap.report.figures import COLOURS, MARKERS, Figure, label, whole_ticks
from htkwrap.report.page import Block, Section, counted, fragment
from htkwrap.report.scores import AUTO, SERIES
from htkwrap.report.tables import Column, Table, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_WORST = 10


@dataclass(frozen=True)
class TrainingLog:
    """One job's row of ``training.csv``."""

    examples: int
    least_examples: int
    untrained: list[str]
    log_likelihoods: list[float]


Training = defaultdict[tuple[str, str, int], list[TrainingLog]]
"""The folds' jobs by speaker, units and size. Where folds chose different units, the size is 0."""


def read_training(run: RunTables) -> Training:
    training: Training = defaultdict(list)
    columns = "speaker", "units", "size", "examples", "least_examples", "untrained", "log_likelihoods"
    for speaker, units, size, examples, least, untrained, passes in run.rows("training.csv", *columns):
        try:
            training[speaker, units, size * (units != AUTO)].append(
                TrainingLog(examples, least, untrained.split(), [*map(float, passes.split())])
            )
        except ValueError as error:
            raise run.not_as_written("training.csv", error) from None
    return training


def jobs_of(point: Point, training: Training) -> list[TrainingLog]:
    keys = (
        (speaker, each.units, each.size * (each.units != AUTO))
        for each in point.members
        for speaker in (each.speaker, POOLED)
    )
    return [job for key in dict.fromkeys(keys) for job in training.get(key, ())]


def passes_of(points: Iterable[Point], training: Training) -> str:
    """The training passes that some points' jobs really ran, as in ``16`` or ``11 to 16``. Empty if unknown."""
    counts = {len(job.log_likelihoods) for point in points for job in jobs_of(point, training)}
    return " to ".join(map(str, sorted({min(counts), max(counts)}))) if counts else ""


def training_section(analysis: Analysis, training: Training) -> Section:
    if not training:
        return Section("Training", [])
    sizes = analysis.overall.candidates
    spread = [sizes[len(sizes) // 2], sizes[len(sizes) // 5], sizes[0]] if sizes else []
    fixed = list(analysis.overall.fixed.values())
    shown = list(dict.fromkeys([*fixed[:1], *spread, *fixed]))[: len(COLOURS) if not sizes else 4]
    passes = {point.name: _mean_passes(jobs_of(point, training)) for point in shown}
    caption = "Log-likelihood of the training data by re-estimation pass, as the mean over speakers and folds."
    return Section("Training", [Figure("likelihood", caption, partial(_draw, passes), 2.6, 5.0), _untrained(training)])


def worst_section(analysis: Analysis) -> Section:
    """The tests with most errors a word, under the first units that the run tried."""
    if not analysis.overall.points:
        return Section("Worst utterances", [])
    point = analysis.overall.points[0]
    tests = []
    for scores in point.members:
        counts = scores.counts
        errors = counts["deletions"] + counts["substitutions"] + counts["insertions"]
        tests += [(-share, scores, test) for test, share in enumerate(errors / np.maximum(counts["n"], 1)) if share]
    worst: dict[int, tuple[str, str]] = {}
    for _, scores, test in sorted(tests, key=lambda each: each[0]):
        if len(worst) < _WORST:
            worst.setdefault(scores.utterances[test], (scores.folds[test], scores.hypotheses[test]))
    keys = [point.members[0].corpus.keys[utterance] for utterance in worst]
    aligned = align_words([words.split() for *_, words in keys], [read.split() for _, read in worst.values()])
    cases = [
        {"speaker": speaker, "utterance": utterance, "fold": fold, "pairs": pairs}
        for (speaker, utterance, _), (fold, _), pairs in zip(keys, worst.values(), aligned, strict=True)
    ]
    return Section("Worst utterances", [fragment("report/worst.html.j2", units=point.name, cases=cases)])


def _mean_passes(jobs: Sequence[TrainingLog]) -> list[float]:
    passes = zip_longest(*(job.log_likelihoods for job in jobs))
    return [float(np.mean([value for value in values if value is not None])) for values in passes]


def _draw(passes: dict[str, list[float]], canvas: "Canvas") -> None:
    axes = canvas.subplots()
    for (name, values), colour, marker in zip(passes.items(), COLOURS, MARKERS, strict=False):
        axes.plot(range(1, len(values) + 1), values, color=colour, marker=marker, label=label(name))
    axes.set(xlabel="Pass", ylabel="Log-likelihood a frame")
    whole_ticks(axes)
    if passes:
        axes.legend(loc="lower right")


def _untrained(training: Training) -> Block:
    rows = []
    for key, jobs in sorted(training.items(), key=lambda item: item[0][1] in SERIES):
        if names := sorted({name for job in jobs for name in job.untrained}):
            rows.append((*key[:2], key[2] or None, sum(bool(job.untrained) for job in jobs), " ".join(names)))
    if not rows:
        return "Every model had at least three training examples in every job."
    caption = (
        f"Untrained models: {counted(sum(row[3] for row in rows), 'job')} had a class with under three training "
        "examples. Words that need it stay in the vocabulary."
    )
    columns = [Column("Speaker"), Column("Units"), Column("Size", number), Column("Folds", number), Column("Models")]
    return Table("untrained", caption, columns, rows, folded=len(rows) > 12)
