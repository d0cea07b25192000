"""A run folder's tables. Every score in them is derived from one table, with a row for each utterance and level."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from htkwrap.evaluation.levels import Heading, TrialRow, trial_rows
from htkwrap.experiment.choices import chosen_rows
from htkwrap.experiment.experiment import Experiment, Result
from htkwrap.experiment.map_tables import map_tables
from htkwrap.experiment.run_tables import CHOSEN, COUNTS, JOB, Rows, Tables, confusions_name
from htkwrap.recipe.studies import SEGMENT_STUDIES, WORDS

_Ended = list[tuple[Result, dict[str, Any]]]

_TOO_SHORT = "Left out of training: it has fewer frames than its transcript has states. Raise features.upsample."
_NO_PATH = "Scored as deletions: it has too few frames for any sentence. Raise features.upsample."
_FOLD = ("speaker", "features", "fold")


def run_tables(experiments: Sequence[Experiment]) -> Tables:
    """The tables of a grid's points together, with a column for each of its keys. Confusions stay apart."""
    own = [_tables(each, number if each.point.values else None) for number, each in enumerate(experiments, 1)]
    keys, tables = list(experiments[0].point.values), Tables()
    for name in dict.fromkeys(name for each in own for name in each):
        parts = [(*each[name], experiment) for each, experiment in zip(own, experiments, strict=True) if name in each]
        if not keys or name.startswith("confusions/"):
            tables[name] = parts[0][:2]
        else:
            columns = max((part[0] for part in parts), key=len)
            tables[name] = [*columns, *keys], _joined(parts, len(columns))
    return tables


def score_table(experiment: Experiment, ended: _Ended) -> pd.DataFrame:
    """The columns of ``trials.csv``, and each row's ``units`` and ``size``."""
    utterances, rows = experiment.corpus.utterances, list[Sequence[object]]()
    task = "closed" if experiment.recipe.study == WORDS else "open"
    for result, record in ended:
        condition, tested = result.condition, [utterances[row] for row in result.split.test]
        heads = [
            Heading("machine", "test", task, u.speaker, result.split.name, u.name, condition.examples.feature_set)
            for u in tested
        ]
        found: list[Any] = []
        if condition.levels:
            found = trial_rows(zip(heads, map(condition.levels, tested, record["hypotheses"]), strict=True))
        else:
            for head, u, read, words, units in zip(
                heads, tested, record["hypotheses"], record["words"], record["units"], strict=True
            ):
                found.append((*head, "word", sum(words[:3]), *words, " ".join(u.words), " ".join(read), None))
                found.append((*head, "unit", sum(units[:3]), *units, "", "", None))
        rows += [(*row, result.units, result.size) for row in found]
    table = pd.DataFrame(rows, columns=[*TrialRow._fields, "units", "size"], dtype=object)
    return table.astype(dict.fromkeys(COUNTS, int))


def _tables(experiment: Experiment, point: int | None) -> Tables:
    records, utterances = experiment.queue.records, experiment.corpus.utterances
    ended = [(result, record) for result in experiment.results if (record := records.get(result.job.key))]
    scores = score_table(experiment, ended)
    roles = (
        (speaker.name, split.name, utterances[row].name, role)
        for name, speakers in experiment.groups.items()
        for speaker in speakers
        for split in experiment.splits[name]
        for role, rows in (("train", split.train), ("test", split.test))
        for row in rows
        if row in speaker.rows
    )
    on_segments = experiment.recipe.study in SEGMENT_STUDIES
    return {
        "folds.csv": (("speaker", "fold", "utterance", "role"), roles),
        "transcripts.csv": (
            ("speaker", "utterance", "words"),
            ((u.speaker, u.name, " ".join(u.words)) for u in utterances),
        ),
        **(_of_segments(experiment, ended, scores) if on_segments else _of_sentences(experiment, ended, scores, point)),
        **_unadapted(experiment, ("features", "level") * on_segments),
        **({CHOSEN: ((*_FOLD, "key", "value"), chosen_rows(experiment))} if experiment.recipe.open_keys else {}),
        "left-out.csv": (("speaker", "utterance", "reason", "jobs"), _left_out(experiment, ended)),
    }


def _unadapted(experiment: Experiment, more: tuple[str, ...]) -> Tables:
    """The results of ``model.adapt: none``, beside those of adapting to unseen speakers."""
    records = experiment.queue.records
    scores = score_table(experiment, [(r, record) for r in experiment.unadapted if (record := records.get(r.job.key))])
    scores = scores if more else scores[scores["level"] == "word"]
    return {"unadapted.csv": _results(scores, *more)} if experiment.unadapted else {}


def _results(scores: pd.DataFrame, *more: str) -> tuple[Sequence[str], Rows]:
    sums = scores.groupby([*JOB, *more], sort=False)[list(COUNTS)].sum().reset_index()
    sums = sums.assign(correctness=sums["hits"] / sums["n"], accuracy=(sums["hits"] - sums["insertions"]) / sums["n"])
    return _rows(sums, *JOB, *COUNTS, "correctness", "accuracy", *more)


def _rows(table: pd.DataFrame, *columns: str) -> tuple[Sequence[str], Rows]:
    return columns, zip(*(table[column].tolist() for column in columns), strict=True)


def _of_segments(experiment: Experiment, ended: _Ended, scores: pd.DataFrame) -> Tables:
    def place(result: Result) -> tuple[str, str, str]:
        return result.split.speaker, result.condition.examples.feature_set, result.split.name

    def topology(design: Any) -> tuple[int, int]:
        return design.stages[-1].states, design.stages[-1].mixtures

    models = (
        (*place(result), name, examples, stretched, topology(result.job.arguments.design)[0], mixtures)
        for result, record in ended
        for name, examples, stretched, mixtures in record["models"]
    )
    search = (
        (
            *place(result),
            *topology(design),
            decoding.penalty,
            n,
            net / n,
            int((design, (decoding,)) == (task.design, task.decodings)),
        )
        for result in experiment.results
        for task in [result.job.arguments]
        for (design, decoding), (n, net) in result.tried.items()
    )
    tables: Tables = {
        "trials.csv": _rows(scores, *TrialRow._fields),
        "results.csv": _results(scores, "features", "level"),
        "models.csv": ((*_FOLD, "model", "examples", "stretched", "states", "mixtures"), models),
    }
    if any(result.tried for result in experiment.results):
        tables["search.csv"] = (*_FOLD, "states", "mixtures", "penalty", "n", "accuracy", "chosen"), search
    return tables


def _of_sentences(experiment: Experiment, ended: _Ended, scores: pd.DataFrame, point: int | None) -> Tables:
    def job(result: Result) -> tuple[object, ...]:
        return result.split.speaker, result.units, result.size, result.split.name

    def spaced(values: Iterable[object]) -> str:
        return " ".join(map(str, values))

    words, units = (scores[scores["level"] == level] for level in ("word", "unit"))
    by_unit = {f"unit_{count}": units[count].to_numpy() for count in ("n", "hits", "insertions")}
    words = words.assign(**by_unit, hypothesis=words["answer"])
    training = (
        (
            *job(result),
            each["examples"],
            each["least_examples"],
            spaced(each["untrained"]),
            spaced(each["log_likelihoods"]),
        )
        for result, each in ended
    )
    tables: Tables = {
        "utterances.csv": _rows(words, *JOB, "utterance", *COUNTS, *by_unit, "hypothesis"),
        "training.csv": ((*JOB, "examples", "least_examples", "untrained", "log_likelihoods"), training),
        "results.csv": _results(words),
        **map_tables(experiment),
    }
    for speaker, examples in experiment.examples.items():
        own = [each["confusions"] for result, each in ended if result.split.speaker == speaker and "confusions" in each]
        if own:
            phonemes = examples.examples.vocabulary.phonemes
            counts = [(phoneme, *row) for phoneme, row in zip(phonemes, np.sum(own, axis=0).tolist(), strict=True)]
            tables[confusions_name(speaker, point)] = ("", *phonemes), counts
    tuned = ("scale", "penalty", *["sound_weight"] * (experiment.recipe.streams == "both"))
    if len(tuned) > 2 or any(result.condition.recipes[0].decoding.tune for result in experiment.results):
        chosen = ((*job(result), *attrgetter(*tuned)(result.job.arguments.decodings[0])) for result, _ in ended)
        tables["tuning.csv"] = (*JOB, *tuned), chosen
    return tables


def _left_out(experiment: Experiment, ended: _Ended) -> Iterator[Sequence[object]]:
    yield from ((gone.speaker, gone.utterance, gone.reason, "") for gone in experiment.corpus.left_out)
    utterances, found = experiment.corpus.utterances, Counter[tuple[int, str]]()
    purged = experiment.purged()
    for result, record in ended:
        split, examples = result.split, result.condition.examples
        found.update((split.train[place], _TOO_SHORT) for place in record.get("too_short", ()))
        found.update((split.test[place], _NO_PATH) for place in record.get("no_path", ()))
        for row, other in purged.get((split.speaker, split.name), {}).items():
            found[
                row, f"Left out of training: it has the same frames as {utterances[other].title}, which was tested."
            ] += 1
        trained = {name for name, *_ in record.get("models", ())}
        for row in split.test if trained else ():
            if unknown := ", ".join(sorted(set(examples.examples.labels[row - examples.first_row]) - trained)):
                found[row, f"Scored, but no training clip of its fold has {unknown}, which so can't be read."] += 1
    yield from (
        (utterances[row].speaker, utterances[row].name, reason, jobs) for (row, reason), jobs in sorted(found.items())
    )


def _joined(parts: Sequence[tuple[Sequence[str], Rows, Experiment]], width: int) -> Iterator[Sequence[object]]:
    for columns, rows, experiment in parts:
        ending = (*[""] * (width - len(columns)), *experiment.point.values.values())
        yield from ((*row, *ending) for row in rows)
