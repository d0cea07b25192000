"""One job of a study on segments: train on some clips and read others. It runs in a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.corpus.transforms import transform
from htkwrap.engines.choice import make_engine
from htkwrap.hmm.scoring import count_word_errors
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recipe.recogniser import HtkSettings
from htkwrap.recogniser.segments import SegmentDesign, SegmentModels, any_of, one_of, read, train_segments
from htkwrap.runner.job import Outcome, Workspace

Span = tuple[str, float, float]
"""A label, and where it starts and ends, in frames as stored."""


@dataclass(frozen=True, eq=False)
class Clips:
    """Each clip's frames, and the labelled spans that train the models."""

    frames: tuple[NDArray[np.float32], ...]
    spans: tuple[tuple[Span, ...], ...]


@dataclass(frozen=True)
class Method:
    """What all of a study's jobs share. ``network`` is ``one`` model a clip, a ``loop`` or a ``bigram``."""

    features: FeatureSettings
    network: str
    scale: float
    engine: str
    htk: HtkSettings


@dataclass(frozen=True)
class ClipTask:
    train: tuple[int, ...]
    test: tuple[int, ...]
    design: SegmentDesign
    penalties: tuple[float, ...]
    method: Method


def run_test(clips: Clips, task: ClipTask, workspace: Workspace) -> Outcome:
    """The labels read in each test clip; and each model's name, examples, stretched examples and mixtures."""
    trained, [answers] = _run(clips, task, workspace)
    columns = (column.tolist() for column in (trained.examples, trained.stretched, trained.mixtures))
    return Outcome({"answers": answers, "models": list(map(list, zip(trained.models.names, *columns, strict=True)))})


def run_candidate(clips: Clips, task: ClipTask, workspace: Workspace) -> Outcome:
    """The labels said in each test clip and, for each penalty, its hits less insertions."""

    def scored(labels: Sequence[str]) -> list[str]:
        return [label for label in labels if task.method.network == "one" or label != SILENCE]

    said = [scored([span[0] for span in clips.spans[clip]]) for clip in task.test]
    counts = [count_word_errors(said, list(map(scored, answers))) for answers in _run(clips, task, workspace)[1]]
    return Outcome({"n": list(map(len, said)), "net": [(each[:, 0] - each[:, 3]).tolist() for each in counts]})


def cut(frames: NDArray, spans: Sequence[Span], upsample: int) -> Iterator[NDArray]:
    """Each span's frames, to the nearest boundary between two; one frame at least."""
    for _, start, end in spans:
        first = min(round(start * upsample), len(frames) - 1)
        yield frames[first : max(round(end * upsample), first + 1)]


def _run(clips: Clips, task: ClipTask, workspace: Workspace) -> tuple[SegmentModels, list[list[list[str]]]]:
    method = task.method
    engine = make_engine(method.engine, workspace.folder, method.htk)
    frames, segments = _transformed(clips, method.features)
    runs = [[span[0] for span in clips.spans[clip]] for clip in task.train]
    training = Ragged.of([segment for clip in task.train for segment in segments[clip]], np.float32)
    trained = train_segments(engine, training, [label for run in runs for label in run], task.design)
    names = trained.models.names
    counted = runs if method.network == "bigram" else None
    network = one_of(len(names)) if method.network == "one" else any_of(names, counted)
    tested = Ragged.of([frames[clip] for clip in task.test], np.float32)
    return trained, list(read(engine, trained, tested, network, method.scale, task.penalties))


@lru_cache(maxsize=1)
def _transformed(clips: Clips, features: FeatureSettings) -> tuple[list[NDArray], list[list[NDArray]]]:
    frames = [transform(own, features) for own in clips.frames]
    return frames, [list(cut(*pair, features.upsample)) for pair in zip(frames, clips.spans, strict=True)]
