"""Small seeded inputs, and what an engine makes of them as plain data that can be recorded and compared."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from htkwrap.hmm.edits import add_pauses, flat_start
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.language.bigram import bigram_network, word_loop
from htkwrap.language.network import Network
from htkwrap.ragged import Ragged

RARE, SIL, SP = 5, 6, 7
WORDS = 14
TOO_SHORT = 3  # the utterance that has no path


@dataclass(frozen=True)
class Case:
    models: ModelSet
    lexicon: Lexicon
    sentences: Ragged
    transcripts: Ragged
    features: Ragged


def lexicon_of(spellings, pauses=(SP, SIL), silence=SIL):
    first = np.cumsum([0, *map(len, spellings)])
    return Lexicon(Ragged.of([units for variants in spellings for units in variants]), first, pauses, silence)


def random_models(random, sizes=(3, 3, 2, 3, 1, 3, 3), mixtures=3, dimensions=4):
    """Phones, then ``sil`` and a tee ``sp`` tied to it. One state lacks its middle Gaussian, another all but one."""
    names = [*(f"p{number}" for number in range(len(sizes) - 1)), "sil"]
    models = add_pauses(
        flat_start(names, sizes, mixtures, np.zeros(dimensions), np.ones(dimensions), 0.3), len(sizes) - 1
    )
    weights = random.uniform(0.5, 1, models.weights.shape)
    weights[1, 1:2] = weights[2, 1:] = 0
    means = random.normal(0, 1.0, (len(weights), 1, dimensions)) + random.normal(0, 0.6, models.means.shape)
    variances = random.uniform(0.3, 1.5, means.shape)
    return replace(models, weights=weights / weights.sum(axis=1, keepdims=True), means=means + 5, variances=variances)


@cache
def case(seed, utterances=24):
    """Sentences spoken by the models, with variants, both pauses, a rare phone and a too-short utterance."""
    random = np.random.RandomState(seed)  # its stream is the same in every NumPy release
    models = random_models(random)
    spellings = [
        [random.randint(RARE, size=random.randint(1, 4)) for _ in range(1 + word % 2)] for word in range(WORDS)
    ]
    spellings[-1] = [[RARE, 0]]
    sentences = [random.randint(WORDS - 1, size=random.randint(2, 6)) for _ in range(utterances)]
    sentences[0][0] = sentences[1][1] = sentences[TOO_SHORT][0] = WORDS - 1
    transcripts, features = [], []
    for sentence in sentences:
        units = [SIL]
        for word in sentence:
            units += [*spellings[word][random.randint(len(spellings[word]))], SIL if random.rand() < 0.2 else SP]
        transcripts.append([*units, SIL])
        features.append(np.concatenate([_speak(random, models, unit) for unit in transcripts[-1]]))
    features[TOO_SHORT] = features[TOO_SHORT][:3]
    return Case(
        models, lexicon_of(spellings), Ragged.of(sentences), Ragged.of(transcripts), Ragged.of(features, np.float32)
    )


def _speak(random, models, unit):
    states = models.states[unit, : models.sizes[unit]]
    states = np.repeat(states, random.randint(0 if unit == SP else 1, 4, len(states)))
    slots = [random.choice(models.weights.shape[1], p=models.weights[state]) for state in states]
    return random.normal(models.means[states, slots], 1.1 * np.sqrt(models.variances[states, slots]))


def two_classes(lexicon):
    """Every phone becomes model 0 or 1, so that most words are homophones and some variants collapse."""
    return replace(lexicon, pronunciations=replace(lexicon.pronunciations, values=lexicon.pronunciations.values % 2))


def label_pairs(seed, count=120, labels=6):
    """References and hypotheses with many equally cheap alignments, and some empty rows."""
    random = np.random.RandomState(seed)
    rows = [random.randint(labels - 1, size=random.randint(0, 9)) for _ in range(2 * count)]
    return Ragged.of(rows[:count]), Ragged.of(rows[count:])


def parameters(models):
    live = models.weights > 0
    return {
        "weights": models.weights,
        "means": models.means[live],
        "variances": models.variances[live],
        "transitions": models.transitions,
    }


def _one_pass(engine, data, models):
    done = engine.load(data.features).reestimate(models, data.transcripts)
    return {**parameters(done.models), "log_likelihood": done.log_likelihood, "used": done.used}


def _flat_models(data):
    frames = data.features.values.astype(np.float64)
    flat = flat_start(data.models.names[:SP], data.models.sizes[:SP], 2, frames.mean(axis=0), frames.var(axis=0), 0.01)
    return add_pauses(flat, SIL)


@dataclass(frozen=True)
class Search:
    """Decoding with a network, or forced alignment without one."""

    data: Case
    lexicon: Lexicon
    network: Network | None = None
    scale: float = 1.0
    penalty: float = 0.5

    def run(self, engine):
        batch, models = engine.load(self.data.features), self.data.models
        if self.network is None:
            paths = batch.align(models, self.lexicon, self.data.sentences)
        else:
            paths = batch.decode(models, self.lexicon, self.network, self.scale, self.penalty)
        return [path and dict(vars(path)) for path in paths]


@cache
def searches(seed):
    data = case(seed)
    bare, classes = replace(data.lexicon, pauses=(), silence=None), two_classes(data.lexicon)
    bigram = bigram_network(data.sentences.take(range(8)), WORDS)
    return {
        "align": Search(data, data.lexicon),
        "align-two-classes": Search(data, classes),
        "align-without-silence": Search(data, bare),
        "decode": Search(data, data.lexicon, bigram),
        "decode-scaled": Search(data, data.lexicon, bigram, scale=3.5, penalty=-2.0),
        "decode-two-classes": Search(data, classes, bigram),
        "decode-loop": Search(data, classes, word_loop(WORDS, with_silence=True)),
        "decode-without-silence": Search(data, bare, word_loop(WORDS, with_silence=False)),
    }


def outcome(operation, engine, seed):
    data = case(seed)
    return {
        "moments": lambda: engine.load(data.features).moments(),
        "pass": lambda: _one_pass(engine, data, data.models),
        "pass-from-flat": lambda: _one_pass(engine, data, _flat_models(data)),
        "score": lambda: engine.score(*label_pairs(seed)),
        "confusions": lambda: engine.confusions(*label_pairs(seed), 6),
    }.get(operation, lambda: searches(seed)[operation].run(engine))()


OPERATIONS = ["moments", "pass", "pass-from-flat", *searches(1), "score", "confusions"]
