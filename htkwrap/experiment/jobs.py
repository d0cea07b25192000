"""What a worker does: train a recogniser on some examples, and read others with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.engines.protocol import MIN_EXAMPLES, Batch, Engine
from htkwrap.evaluation.edit_distance import HIT, INSERTION, count_word_errors
from htkwrap.experiment.examples import Examples
from htkwrap.experiment.tasks import Fitted, Task
from htkwrap.ragged import Ragged
from htkwrap.recogniser.recogniser import naming
from htkwrap.recogniser.schedule import realign
from htkwrap.recogniser.training import Trained
from htkwrap.runner.job import Outcome, Workspace

METHOD_VERSION = 1
"""Part of every job's key. Raise it with any change that would give a stored job another record."""


def test(examples: Examples, task: Task, workspace: Workspace) -> Outcome:
    """A record for each decoding. Its lists of utterances are positions in the task's ``train`` or ``test``."""
    fitted = Fitted(examples, task, workspace)
    trained, engine, records = fitted.trained, fitted.engine, []
    units, aligned = trained.units, dict[Batch, Ragged]()
    with naming([examples.titles[row] for row in task.test]):
        for recogniser, batch, paths in fitted.readings():
            record = {"hypotheses": [*map(recogniser.words, paths)], **_training_record(trained)}
            if not examples.segments:
                sentences = trained.vocabulary.number([examples.labels[row] for row in task.test])
                if batch not in aligned:
                    plain = units.spell(sentences, pauses=False)
                    aligned = {batch: realign(batch, trained.models, units, sentences, plain)}
                record |= _scores(engine, trained, sentences, aligned[batch], paths)
            records.append(record)
    return Outcome(records[0], fitted.saved, tuple(records[1:]))


def try_out(examples: Examples, task: Task, workspace: Workspace) -> Outcome:
    """One record: the labels said in each test utterance and, for each decoding, its hits less insertions."""

    def spoken(rows: Sequence[Sequence[str]]) -> list[list[str]]:
        return [[label for label in labels if label != SILENCE] for labels in rows]

    fitted, said = Fitted(examples, task, workspace), spoken([examples.labels[row] for row in task.test])
    net = []
    with naming([examples.titles[row] for row in task.test]):
        for recogniser, _, paths in fitted.readings(adapt_once=True):
            counts = count_word_errors(said, spoken([*map(recogniser.words, paths)]))
            net.append((counts[:, HIT] - counts[:, INSERTION]).tolist())
    return Outcome({"n": [*map(len, said)], "net": net}, None if examples.segments else fitted.saved)


def _training_record(trained: Trained) -> dict[str, Any]:
    names, examples = trained.units.scored, trained.examples
    if trained.mixtures:
        return {"models": [*map(list, zip(names, examples, trained.stretched, trained.mixtures, strict=True))]}
    return {
        "too_short": list(trained.skipped),
        "log_likelihoods": np.round(trained.log_likelihoods, 5).tolist(),
        "examples": sum(examples),
        "least_examples": min(examples),
        "untrained": [name for name, count in zip(names, examples, strict=True) if count < MIN_EXAMPLES],
    }


def _scores(engine: Engine, trained: Trained, sentences: Ragged, said: Ragged, paths: Sequence[Any]) -> dict[str, Any]:
    """Counts of the words, and of the units read against those ``said`` by a forced alignment, without pauses."""
    said, read = map(trained.units.speech, (said, Ragged.of([path.units if path else [] for path in paths])))
    record = {
        "words": engine.score(sentences, Ragged.of([path.words if path else [] for path in paths])).tolist(),
        "units": engine.score(said, read).tolist(),
        "no_path": [place for place, path in enumerate(paths) if path is None],
    }
    if trained.units.scored == trained.vocabulary.phonemes:
        record["confusions"] = engine.confusions(said, read, len(trained.units.scored)).tolist()
    return record
