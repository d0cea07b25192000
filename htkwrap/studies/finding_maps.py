"""The ways of finding maps, and the utterances that they are found from."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from typing import cast

import numpy as np
from numpy.typing import NDArray

from htkwrap.corpus.splits import Split, name_seed, shuffled
from htkwrap.errors import HtkwrapError
from htkwrap.experiment import jobs, map_jobs
from htkwrap.experiment.experiment import Experiment
from htkwrap.recogniser.design import sentence_design
from htkwrap.recogniser.merged import Statistics
from htkwrap.runner.job import Job, Shared
from htkwrap.runner.keys import digest
from htkwrap.studies.sentences import phonemes_of, recognise, with_phonemes
from htkwrap.visemes.clustering import Tree
from htkwrap.visemes.map_files import PUBLISHED, published_map
from htkwrap.visemes.maps import VisemeMap
from htkwrap.visemes.search import STARTS, is_clear_gain

SEARCH_FOLDS = 3


@dataclass(frozen=True)
class Source:
    """Maps of these ``phonemes`` are found from the training utterances of ``splits``, each another speaker's."""

    splits: tuple[Split, ...]
    phonemes: tuple[str, ...]


def whole(experiment: Experiment, speaker: str) -> Split:
    """The split that trains on all of a speaker's utterances."""
    return experiment.once(("whole", speaker), lambda: Split(speaker, "all", tuple(experiment.rows(speaker)), ()))


def others_of(experiment: Experiment, speaker: str, key: str) -> tuple[Split, ...]:
    if not (others := tuple(whole(experiment, other) for other in experiment.splits if other != speaker)):
        raise HtkwrapError(f"{key} needs at least two speakers, with models of their own.")
    return others


def source_of_maps(experiment: Experiment, split: Split) -> Source:
    """By ``maps.from``: the split's own training utterances, all of its speaker's, or the other speakers'."""
    kind = experiment.recipe.maps.source
    splits: tuple[Split, ...] = (split,)
    if split.test and kind == "pooled":
        splits = (whole(experiment, split.speaker),)
    elif split.test and kind == "others":
        splits = others_of(experiment, split.speaker, "maps.from: others")
    return Source(splits, phonemes_of(experiment, split.speaker))


def fold_of_maps(experiment: Experiment, split: Split) -> str:
    """The fold that tables give the split's maps, which is empty if all folds share them."""
    return split.name if experiment.recipe.maps.source == "training" else ""


def joined(experiment: Experiment, splits: Sequence[Split]) -> Source:
    """With the phonemes of all these speakers."""
    return Source(tuple(splits), tuple(sorted({p for split in splits for p in phonemes_of(experiment, split.speaker)})))


def check_sizes(experiment: Experiment, speaker: str, sizes: Sequence[int], key: str) -> None:
    if max(sizes, default=0) > (count := len(phonemes_of(experiment, speaker))):
        raise HtkwrapError(f"{key}: {max(sizes)} classes is more than speaker {speaker}'s {count} phonemes.")


def confusions(experiment: Experiment, split: Split) -> NDArray[np.int64] | None:
    """Equation 1: the phoneme confusions within a split's training utterances. A whole speaker's are their folds'."""
    if split is whole(experiment, split.speaker):
        trials = [(with_phonemes(experiment, fold), fold) for fold in experiment.splits[split.speaker]]
        return experiment.summed(trials, "confusions")
    condition, inner = with_phonemes(experiment, split), _inner(experiment, split, experiment.recipe.maps.inner_folds)
    return experiment.summed([(condition, each) for each in inner], "confusions")


def by_confusions(experiment: Experiment, source: Source) -> Tree | None:
    """Equations 2 and 3: the tree of merges of the source's confusions."""
    counts = [confusions(experiment, split) for split in source.splits]

    def make() -> Tree:
        total = np.zeros((len(source.phonemes) + 1,) * 2, np.int64)  # the last row and column take other phonemes
        numbers = {phoneme: number for number, phoneme in enumerate(source.phonemes)}
        for split, own in zip(source.splits, counts, strict=True):
            places = [numbers.get(phoneme, -1) for phoneme in phonemes_of(experiment, split.speaker)]
            total[np.ix_(places, places)] += cast(NDArray, own)
        return Tree.of(total[:-1, :-1], source.phonemes, _vowels(experiment), experiment.recipe.seed)

    return None if any(own is None for own in counts) else experiment.once(("confusions", source), make)


def clustered_maps(experiment: Experiment, split: Split, sizes: Sequence[int], key: str) -> list[VisemeMap | None]:
    """A split's maps of these sizes by the paper's method, which the recipe's ``key`` asks for."""
    check_sizes(experiment, split.speaker, sizes, key)
    source = source_of_maps(experiment, split)
    if not sizes or (tree := by_confusions(experiment, source)) is None:
        return [None] * len(sizes)
    experiment.trees[split.speaker, fold_of_maps(experiment, split)] = tree, sizes
    return [tree.map(size) for size in sizes]


def by_likelihood(experiment: Experiment, source: Source) -> Tree | None:
    """One job for each speaker aligns their utterances, and every merge follows from its statistics."""
    aligning = [_aligning(experiment, split) for split in source.splits]

    def make() -> Tree:
        statistics = [Statistics.from_record(experiment.record(job)) for job in aligning]
        training = ((job.shared.value, job.arguments.train) for job in aligning)
        return map_jobs.map_cost(source.phonemes, _vowels(experiment), statistics, training).tree()

    return experiment.once(("likelihood", source), make) if experiment.have_ended(aligning) else None


def by_search(experiment: Experiment, source: Source, size: int) -> VisemeMap | None:
    """One job searches with merged models. Its maps are then trained in earnest, and read held-out utterances.

    The best of them is taken only if it is a clear gain over the map of ``likelihood``.
    """
    job = experiment.once(("search", source, size), lambda: _searching(experiment, source, size))
    if not experiment.have_ended([job], following=(1 + STARTS) * len(_search_folds(experiment, source))):
        return None
    maps = experiment.once(
        job.key, lambda: [VisemeMap(tuple(map(tuple, own))) for own in experiment.record(job)["maps"]]
    )
    if len(maps) == 1:
        return maps[0]
    trials = experiment.once(("trials", source, size), lambda: [_trying(experiment, source, each) for each in maps])

    def choose() -> VisemeMap:
        nets = [_best_decoding(experiment, own) for own in trials]
        best = max(range(len(maps)), key=lambda number: nets[number].sum())
        return maps[best] if is_clear_gain(nets[best] - nets[0]) else maps[0]

    ended = experiment.have_ended([job for own in trials for job in own])
    return experiment.once(("searched", source, size), choose) if ended else None


def _vowels(experiment: Experiment) -> frozenset[str]:
    """The phonemes that may not join the others."""
    return frozenset() if experiment.recipe.maps.mix_vowels else experiment.corpus.vowels


def _inner(experiment: Experiment, split: Split, count: int) -> list[Split]:
    seed = [experiment.recipe.seed, name_seed(split.speaker), name_seed(split.name)]
    return experiment.once(
        ("maps", split, count), lambda: experiment.inner_splits(split, shuffled(split.train, seed), count)
    )


def _search_folds(experiment: Experiment, source: Source) -> list[tuple[Split, Split]]:
    """Each speaker's split with each of its inner ones, or with one of them if the speakers are many."""
    each = [[(split, inner) for inner in _inner(experiment, split, SEARCH_FOLDS)] for split in source.splits]
    if len(each) < SEARCH_FOLDS:
        return [pair for own in each for pair in own]
    return [own[turn % len(own)] for own, turn in zip(each, cycle(range(SEARCH_FOLDS)))]


def _aligning(experiment: Experiment, split: Split) -> Job:
    """With the sweep's own phoneme models, but for their contexts and any second stream."""
    condition = with_phonemes(experiment, split)
    recipe = condition.recipes[0]
    plain = recipe.model_copy(update={"model": recipe.model.model_copy(update={"context": "none"})})
    condition = replace(condition, designs=(sentence_design(plain, ["phonemes"]),))
    return experiment.job(map_jobs.align, f"aligning phonemes, fold {split.name}", condition, split)


def _searching(experiment: Experiment, source: Source, size: int) -> Job:
    def places(split: Split, inner: Split) -> map_jobs.Part:
        train, test = (tuple(np.searchsorted(split.train, rows).tolist()) for rows in (inner.train, inner.test))
        return train, test

    folds, aligning, starts = _search_folds(experiment, source), [_aligning(experiment, s) for s in source.splits], []
    for name in PUBLISHED:
        with suppress(HtkwrapError):  # the dictionary has other symbols
            starts.append(published_map(name).completed(source.phonemes)[0].classes)
    parts = tuple(tuple(places(*pair) for pair in folds if pair[0] is split) for split in source.splits)
    settings = parts, source.phonemes, _vowels(experiment), tuple(starts), size, experiment.recipe.maps.search_jobs
    return Job(
        digest(map_jobs.search_maps.__name__, [job.key for job in aligning], settings),
        f"{aligning[0].label.partition('aligning')[0]}searching ({size}), fold {source.splits[0].name}",
        map_jobs.search_maps,
        Shared(digest([job.shared.digest for job in aligning]), tuple(job.shared.value for job in aligning)),
        map_jobs.SearchTask(tuple(job.arguments for job in aligning), *settings),
        aligning[0].reuse_key if len(aligning) == 1 else None,
    )


def _trying(experiment: Experiment, source: Source, visemes: VisemeMap) -> list[Job]:
    found = []
    for split, inner in _search_folds(experiment, source):
        own = visemes.over(phonemes_of(experiment, split.speaker))
        condition, title = recognise(experiment, split, "search", len(visemes), [own]), f"search ({len(visemes)})"
        found.append(experiment.job(jobs.try_out, f"{title}, fold {inner.name}", condition, split, inner))
    return found


def _best_decoding(experiment: Experiment, trials: Sequence[Job]) -> NDArray[np.int64]:
    """Each utterance's hits less insertions, by the best of the decodings that its job shares with others."""
    alike: dict[object, list[NDArray]] = {}
    for job in trials:
        alike.setdefault(job.arguments.decodings, []).append(np.array(experiment.record(job)["net"]))
    return np.concatenate([max(np.hstack(nets), key=np.sum) for nets in alike.values()])
