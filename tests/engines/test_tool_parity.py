"""What we do in Python against the HTK tools that it replaces: recorded, and live where HTK is installed."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from htkwrap.errors import HtkwrapError
from htkwrap.formats.arpa import parse_arpa
from htkwrap.formats.features import write_htk
from htkwrap.formats.labels import escape, split_label
from htkwrap.hmm.edits import add_pauses, inherit, split_mixtures
from htkwrap.hmm.model_files import read_models, write_models
from htkwrap.language.bigram import bigram_network, count_bigram, word_loop
from htkwrap.language.network_files import network_words, read_network
from htkwrap.ragged import Ragged
from tests.engines.parity_cases import case
from tests.engines.record_htk import (
    GRAMMAR,
    RECORDED,
    SEED,
    bigram_sentences,
    narrow_models,
    run_bigram,
    run_tool,
    run_tools,
    unedited_models,
    word_names,
)
from tests.hmm.comparing import assert_same_models, assert_same_network, sentences_of


@pytest.fixture(scope="module", params=["recorded", "live"])
def outputs(request, tmp_path_factory):
    """A folder of the tools' outputs, and the seed of their inputs."""
    if request.param == "recorded":
        return RECORDED, SEED
    request.getfixturevalue("htk")
    folder = tmp_path_factory.mktemp("tools")
    run_tools(folder, 2)
    return folder, 2


def hbuild_network(path, count):
    """HBuild writes an impossible back-off as an arc of weight -1e10, where we have no arc."""
    network = read_network(path, word_names(count))
    kept = network.log_probabilities > -1e9
    return replace(network, **{name: vars(network)[name][kept] for name in ("sources", "targets", "log_probabilities")})


@pytest.mark.parametrize("name", ["bigram", "full-bigram"])
def test_bigram_is_hlstats_and_network_is_hbuilds(outputs, name):
    folder, seed = outputs
    sentences, count = bigram_sentences(seed)[name]
    ours, theirs = count_bigram(Ragged.of(sentences), count), parse_arpa((folder / f"{name}.arpa").read_text(), name)
    tokens = list(theirs.words)
    assert list(zip(ours.unigrams, ours.back_offs, strict=True)) == list(theirs.words.values())
    pairs = zip(ours.histories, ours.successors, ours.conditionals, strict=True)
    assert {(tokens[first], tokens[second]): value for first, second, value in pairs} == theirs.pairs

    network = hbuild_network(folder / f"{name}.slf", count)
    assert_same_network(bigram_network(Ragged.of(sentences), count), network)
    assert_same_network(read_network(folder / f"{name}.arpa", word_names(count)), network)


def test_network_of_a_thousand_words_is_hbuilds(htk, tmp_path):
    random = np.random.RandomState(0)
    sentences = [(1000 * random.rand(random.randint(4, 14)) ** 3).astype(int) for _ in range(400)]
    run_bigram(tmp_path, "large", sentences, 1000)
    assert_same_network(bigram_network(Ragged.of(sentences), 1000), hbuild_network(tmp_path / "large.slf", 1000))


def test_word_loop_is_hbuilds(outputs):
    assert_same_network(word_loop(2, with_silence=True), read_network(outputs[0] / "loop.slf", word_names(2)))


def test_grammar_allows_what_hparse_allows(outputs, tmp_path):
    (tmp_path / "grammar").write_text(GRAMMAR)
    words = network_words(tmp_path / "grammar")
    ours, theirs = (
        sentences_of(read_network(path, words), 7) for path in (tmp_path / "grammar", outputs[0] / "grammar.slf")
    )
    assert ours == theirs and len(ours) > 100


@pytest.mark.parametrize("name", ["text.mmf", "binary.mmf"])
def test_models_come_back_from_htk(outputs, name):
    folder, seed = outputs
    assert_same_models(read_models(folder / name), unedited_models(seed)[0])


@pytest.mark.parametrize("count", [4, 7])
def test_splitting_is_hheds(outputs, count):
    folder, seed = outputs
    assert_same_models(split_mixtures(unedited_models(seed)[0], count), read_models(folder / f"split-{count}.mmf"))


def test_narrow_gaussian_is_spared_as_by_hhed(outputs):
    folder, seed = outputs
    ours = split_mixtures(narrow_models(seed), 5)
    assert ours.weights[0, 0] == 0.6
    assert_same_models(ours, read_models(folder / "split-narrow.mmf"))


def test_pauses_are_hheds(outputs):
    folder, seed = outputs
    without = inherit(unedited_models(seed)[1], [0, 1], ["a", "sil"])
    assert_same_models(add_pauses(without, 1), read_models(folder / "pauses.mmf"))


def test_shared_parts_are_copied(outputs):
    models = read_models(outputs[0] / "shared.mmf")
    for name in ("p1", "p2"):
        first, second = models.states[models.names.index(name), :2]
        assert first != second
        assert_array_equal(models.means[first, 0], models.means[second, 0])
        assert_array_equal(models.variances[first, 0], models.variances[second, 0])
    assert_allclose(models.transitions[models.names.index("p2"), 3, 3:], [0.7, 0.3], atol=1e-6)


def test_binary_full_covariances_are_refused_by_name(outputs):
    with pytest.raises(HtkwrapError, match="full covariances"):
        read_models(outputs[0] / "full.mmf")


def test_hvite_loads_models_with_any_names(htk, tmp_path):
    data = case(SEED)
    names = ("ˈæ", "'em", 'a"b', "a\\b", "two words", "<x>", "~h{{x}}", "sp")
    write_models(tmp_path / "models.mmf", replace(data.models, names=names))
    write_htk(tmp_path / "u.htk", data.features[0], 100)
    (tmp_path / "names").write_text("".join(f"{escape(name)}\n" for name in names), "utf-8")
    (tmp_path / "dictionary").write_text(
        f"W {' '.join(escape(names[unit]) for unit in data.transcripts[0])}\n", "utf-8"
    )
    (tmp_path / "u.lab").write_text("W\n")
    run_tool(tmp_path, "HVite", "-a", "-m", "-o", "SW", "-H", "models.mmf", "dictionary", "names", "u.htk")
    lines = (tmp_path / "u.rec").read_text("utf-8").splitlines()
    assert [" ".join(split_label(line)[1]) for line in lines] == [names[unit] for unit in data.transcripts[0]]
