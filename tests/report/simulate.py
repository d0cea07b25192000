"""Synthetic run folders and scores, with a known truth and no recogniser.

Each (speaker, utterance, word) has a difficulty that all units and folds share, and sentences are easier or harder
for every speaker alike. Each set of units also has its own luck on each sentence, which repeats in every fold and is
partly shared between speakers: the dependence that makes naive tests over folds find what is not there.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from htkwrap.evaluation.bootstrap import Resampler
from htkwrap.formats.tables import write_table
from htkwrap.formats.text import file_name
from htkwrap.recipe.schema import Recipe
from htkwrap.report.analysis import analyse
from htkwrap.report.scores import METHOD_OF, Scores, Utterances
from htkwrap.visemes.clustering import cluster, map_of_size
from htkwrap.visemes.map_files import PUBLISHED, published_map
from htkwrap.visemes.maps import VisemeMap

VOWELS = "aa ae ah ao aw ax ay az ea eh er ey ia ih iy oh ow oy ua uh uw".split()  # noqa: SIM905
CONSONANTS = "b ch d dh f g hh jh k l m n ng p r s sh t th v w y z zh".split()  # noqa: SIM905
HOSTILE = ("<script>alert(1)</script>", "=1+1", "{{x}}", "../x", "$\\frac{$", "_a&b%#", "\"'><!--", "日本語", "[x]")
JOB = ["speaker", "units", "size", "fold"]
COUNTS = ["n", "hits", "deletions", "substitutions", "insertions"]


def flat(speaker, units, size):
    return 0.3


def humped(speaker, units, size):
    """Few classes do badly, and a middling number a little better than phonemes."""
    rise = 1 - np.exp(-size / 7)
    return (0.25 + 0.02 * (speaker % 5)) * (0.2 + 0.8 * rise) * (1 + 0.12 * np.exp(-(((size - 25) / 9) ** 2)))


@dataclass
class Study:
    """``truth(speaker's number, units, size)`` is the true correctness. Sizes of None are all of them.

    inserts(units): the words inserted into every sentence, besides one into a third of them.
    ended(speaker, units, size, fold): whether that job has ended.
    """

    truth: object = humped
    speakers: tuple = ("s1",)
    sizes: tuple | None = None
    series: tuple = ("clustered",)
    named: tuple = ()
    across: tuple = ()
    folds: int = 10
    sentences: int = 200
    tested: int = 20
    vocabulary: int = 1000
    phonemes: tuple = (*VOWELS, *CONSONANTS)
    extra_words: tuple = ()
    by_fold: bool = False
    done: float = 1.0
    ended: object = None
    inserts: object = None
    passes: tuple = (11, 16)
    seed: int = 1
    recipe: dict = field(default_factory=dict)

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)
        self.sizes = range(2, len(self.phonemes) + 1) if self.sizes is None else self.sizes
        self.words = [*self.extra_words, *(f"W{number}" for number in range(self.vocabulary))]
        self.lengths = self.random.integers(4, 12, self.sentences)
        self.texts = [[self.words[i] for i in self.random.integers(len(self.words), size=n)] for n in self.lengths]
        self.tests = {
            speaker: np.array([self.random.permutation(self.sentences)[: self.tested] for _ in range(self.folds)])
            for speaker in self.speakers
        }

    @cached_property
    def named_maps(self):
        own = VisemeMap((self.phonemes[:2], self.phonemes[2:4]))
        return {
            name: (published_map(name) if name in PUBLISHED else own).completed(self.phonemes) for name in self.named
        }

    def units(self, speaker):
        yield "phonemes", len(self.phonemes)
        yield from ((units, size) for units in self.series for size in self.sizes)
        yield from ((name, len(whole)) for name, (whole, _) in self.named_maps.items())
        for other in (*self.speakers, "all speakers"):
            yield from ((f"map of {other}", size) for size in self.across if other != speaker)

    def outcomes(self):
        """(speaker, units, size, hit): whether each word was right, (folds, tested, longest sentence)."""
        normal = self.random.standard_normal
        ease, luck = normal((self.sentences, 1)), defaultdict(lambda: normal((self.sentences, 1)))
        for number, speaker in enumerate(self.speakers):
            tests, own = self.tests[speaker], normal((self.sentences, 11))
            spoken = np.arange(11) < self.lengths[tests][..., None]
            for units, size in self.units(speaker):
                lasting = 0.4 * ease + 0.7 * own + 0.2 * luck[units, size] + 0.4 * normal(own.shape)
                score = lasting[tests] + np.sqrt(0.15) * normal(spoken.shape)
                yield speaker, units, size, spoken & (score < ndtri(self.truth(number, units, size)))

    def analysis(self, unseen=False):
        """What the report would conclude, without the files."""
        keys = [(s, f"u{n}", " ".join(text)) for s in self.speakers for n, text in enumerate(self.texts)]
        corpus, folds, scores = Utterances(keys), np.repeat(range(self.folds), self.tested).tolist(), []
        inserting = np.random.default_rng([self.seed, 1])
        for speaker, units, size, hit in self.outcomes():
            tests = self.tests[speaker].ravel()
            counts = {"n": self.lengths[tests], "hits": hit.sum(axis=2).ravel()}
            counts["insertions"] = inserting.binomial(1, 1 / 3, len(tests))
            first = self.speakers.index(speaker) * self.sentences
            scores.append(Scores(speaker, units, size, corpus, first + tests, folds, counts, ()))
        return analyse(scores, Resampler(corpus.cluster_count, self.seed), unseen=unseen)

    def write(self, folder):
        jobs = [(*key, fold + 1, hit[fold]) for *key, hit in self.outcomes() for fold in range(self.folds)]
        ended = [job for job in jobs[: round(self.done * len(jobs))] if not self.ended or self.ended(*job[:4])]
        self._write_corpus(folder)
        self._write_maps(folder)
        if ended:
            self._write_jobs(folder, ended)
        corpus = {"features": "{speaker}/{utterance}.htk", "transcripts": "words.mlf", "dictionary": ["beep.txt"]}
        source = {"from": "training" if self.by_fold else "pooled"}
        source |= self.recipe.get("maps", {}) | {"methods": [METHOD_OF[units] for units in self.series]}
        recipe = Recipe.model_validate({"corpus": corpus, "seed": self.seed, **self.recipe, "maps": source})
        manifest = {
            "format": 1,
            "study": recipe.study,
            "engine": recipe.engine,
            "recipe": recipe.model_dump(mode="json", by_alias=True),
            "state": "finished" if len(ended) == len(jobs) else "stopped",
            "jobs": {"total": len(jobs), "done": len(ended), "failed": 0},
            "failures": [],
            "synthetic": True,
            "versions": {"htkwrap": "0.1.0", "numpy": np.__version__},
            "inputs": dict.fromkeys([*self.speakers, "dictionary"], "0123456789abcdef" * 4),
        }
        (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
        return folder

    def _write_corpus(self, folder):
        said = [(s, f"u{n}", " ".join(text)) for s in self.speakers for n, text in enumerate(self.texts)]
        write_table(folder / "transcripts.csv", ["speaker", "utterance", "words"], said)
        tests = [
            (s, fold, f"u{n}", "test") for s in self.speakers for fold, own in enumerate(self.tests[s], 1) for n in own
        ]
        write_table(folder / "folds.csv", ["speaker", "fold", "utterance", "role"], tests)
        left_out = [(self.speakers[0], "short", "has fewer frames than states", 3)]
        write_table(folder / "left-out.csv", ["speaker", "utterance", "reason", "jobs"], left_out)
        spellings = [
            (word, " ".join(self.random.choice(self.phonemes, self.random.integers(2, 7))))
            for word in self.words + self.words[::10]
        ]
        spellings.append((self.words[0], " ".join(self.phonemes)))
        lexicon = [(speaker, *spelling) for speaker in self.speakers for spelling in spellings]
        write_table(folder / "lexicon.csv", ["speaker", "word", "phonemes"], lexicon)

    def _write_maps(self, folder):
        maps, merges, named, count = [], [], [], len(self.phonemes)
        for speaker in self.speakers:
            looks = self.random.integers(1 + count // 4, size=count)
            rates = 0.5 + 8 * (looks[:, None] == looks) + 20 * np.eye(count)
            counts = self.random.poisson(rates)
            rows = [(phoneme, *row) for phoneme, row in zip(self.phonemes, counts.tolist(), strict=True)]
            write_table(folder / "confusions" / f"{file_name(speaker)}.csv", ["true", *self.phonemes], rows)
            for fold in range(1, self.folds + 1) if self.by_fold else [""]:
                chain = cluster(self.random.poisson(rates) if fold else counts, self.phonemes, VOWELS, self.seed)
                merges += [(speaker, fold, m.size, " ".join(m.left), " ".join(m.right), m.q) for m in chain]
                for size in self.sizes:
                    rows = map_of_size(self.phonemes, chain, size).rows()
                    maps += [(speaker, size, *row, *[fold] * self.by_fold) for row in rows]
            for name, (whole, lacking) in self.named_maps.items():
                named += [(speaker, name, *row, int(row[1] not in lacking)) for row in whole.rows()]
        write_table(folder / "maps.csv", ["speaker", "size", "class", "phoneme", *["fold"] * self.by_fold], maps)
        found = [
            (speaker, units, size, *(fold or [""]), name, phoneme)
            for units in self.series[1:]
            for speaker, size, name, phoneme, *fold in maps
        ]
        write_table(folder / "found-maps.csv", ["speaker", "units", "size", "fold", "class", "phoneme"], found)
        final = [
            (units, size, *row)
            for units in self.series
            for size in self.sizes
            for row in map_of_size(self.phonemes, chain, size).rows()
        ]
        write_table(folder / "final-maps.csv", ["units", "size", "class", "phoneme"], final)
        write_table(folder / "merges.csv", ["speaker", "fold", "size", "left", "right", "q"], merges)
        write_table(folder / "named-maps.csv", ["speaker", "map", "class", "phoneme", "covered"], named)

    def _write_jobs(self, folder, jobs):
        utterances, training, results = [], [], []
        for *job, hit in jobs:
            speaker, units, size, fold = job
            wrong = self.random.integers(len(self.words), size=(self.tested, 12)).tolist()
            for test, right, guesses in zip(self.tests[speaker][fold - 1], hit.tolist(), wrong, strict=True):
                text, inserted = self.texts[test], (guesses[-1] % 3 == 0) + (self.inserts(units) if self.inserts else 0)
                read = [word if right[i] else self.words[guesses[i]] for i, word in enumerate(text)]
                n, hits = len(text), sum(right)
                counts = (n, hits, 0, n - hits, int(inserted), 4 * n, hits + int(6 * n / size**0.5 / 2), 0)
                utterances.append((*job, f"u{test}", *counts, " ".join(read + self.words[-1:] * inserted)))
            sums = np.sum([row[5:10] for row in utterances[-self.tested :]], axis=0).tolist()
            results.append((*job, *sums, sums[1] / sums[0], (sums[1] - sums[4]) / sums[0]))
            passes = " ".join(
                f"{-60 + (8 + size / 9) * (1 - 0.7**n):.3f}" for n in range(self.passes[units != "phonemes"])
            )
            rare = max(0, 3000 // size - 66) + fold
            if not units.startswith("map of "):
                training.append((*job, 6000, rare, self.phonemes[-1] * (rare < 3), passes))
        columns = [*JOB, "utterance", *COUNTS, "unit_n", "unit_hits", "unit_insertions", "hypothesis"]
        write_table(folder / "utterances.csv", columns, utterances)
        write_table(folder / "results.csv", [*JOB, *COUNTS, "correctness", "accuracy"], results)
        columns = [*JOB, "examples", "least_examples", "untrained", "log_likelihoods"]
        write_table(folder / "training.csv", columns, training)


def speakers(count):
    return tuple(f"s{number:02}" for number in range(1, count + 1))


def small(**changes):
    """A study that is written and reported in a moment."""
    sizes = {"phonemes": (*VOWELS[:3], *CONSONANTS[:5]), "vocabulary": 40, "sentences": 60, "folds": 4, "tested": 15}
    return Study(**sizes | changes)


def claims(analysis):
    """Whether the report says that a merge improves recognition, or that a best size beats phonemes."""
    merges = any(each.better for curve in analysis.speakers for _, each, _ in analysis.improving_merges(curve))
    return merges or any(analysis.comparisons[curve.best, curve.phonemes].better for curve in analysis.curves)
