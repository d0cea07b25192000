import math
import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htkwrap.errors import HtkwrapError
from htkwrap.hmm.lexicon import SILENCE
from htkwrap.language.bigram import bigram_network, count_bigram
from htkwrap.language.network import NULL
from htkwrap.language.network_files import network_words, read_network
from htkwrap.ragged import Ragged
from htkwrap.resources import render
from tests.formats.mutations import mutated, read_or_refuse
from tests.hmm.comparing import assert_same_network, sentences_of

WORDS = ["A", "B", "C"]
SLF = """# words on arcs
VERSION=1.0 base=10
NODES=3 LINKS=3
I=0
I=1
I=2
J=0 START=0 END=1 WORD=a language=-1 a=-500
J=1 S=0 E=1 W="b" l=-2
J=2 S=1 E=2 W=c
"""
ARPA = """A comment.

\\data\\
ngram 1=5
ngram 2=2

\\1-grams:
-99\t<s>\t-1
-1\t</s>
-1\ta\t-2
-2\tb
-3\t<unk>

\\2-grams:
-0.5\t<s> a
0\ta </s>

\\end\\
"""
GRAMMAR = "/* a comment */ $x = a | b%%;\n( SENT-START $x [ c ] SENT-END )\n"
LN10 = math.log(10)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("networks") / "network"


def read(path, text, words=WORDS, **options):
    path.write_bytes(text.encode())
    return read_network(path, words, **options)


def spelt(network, longest=5):
    names = {SILENCE: "_", **dict(enumerate("abc"))}
    return {"".join(map(names.get, said)): score for said, score in sentences_of(network, longest).items()}


def assert_sound(network):
    nodes = set(range(len(network.words)))
    assert nodes - set(network.targets) == {network.start} and nodes - set(network.sources) == {network.end}
    assert np.isfinite(network.log_probabilities).all()
    arcs = {
        arc for arc in zip(network.sources, network.targets, strict=True) if (network.words[list(arc)] == NULL).all()
    }
    for _ in range(len(arcs)):
        arcs = {arc for arc in arcs if any(arc[0] == other[1] for other in arcs)}
    assert not arcs, "a wordless cycle"


@pytest.mark.parametrize(
    "save", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n")], ids=["clean", "windows"]
)
@pytest.mark.parametrize(
    ("text", "longest", "expected"),
    [
        (SLF, 5, {"_ac_": -LN10, "_bc_": -2 * LN10}),
        (SLF.replace("10", "0").replace("-1", "0.5").replace("-2", "0"), 5, {"_ac_": math.log(0.5)}),
        (ARPA, 3, {"__": -4.6, "_a_": -1.15, "_b_": -9.21}),
        (GRAMMAR, 5, dict.fromkeys(["_a_", "_b_", "_ac_", "_bc_"], 0)),
        ("( [sil] a sp b )", 5, {"ab_": 0, "_ab_": 0}),
        ("N=2 L=2\nI=0 W=a\nI=1 W=b\nJ=0 S=0 E=1\nJ=1 S=0 E=1 l=-1", 5, {"_ab_": 0}),
        ("start=0 end=1\nN=3 L=2\nJ=0 S=0 E=1 W=a\nJ=1 S=0 E=2 W=b", 5, {"_a_": 0}),
    ],
    ids=["lattice", "probabilities", "arpa", "grammar", "optional-silence", "double-arc", "dead-end"],
)
def test_sentences_and_scores(path, save, text, longest, expected):
    network = read(path, save(text))
    assert spelt(network, longest) == pytest.approx(expected, abs=1e-5)
    assert_sound(network)


def test_words_keep_their_spelling(path):
    words = ["CAFÉ", "'EM", "A/B", "US", "us"]
    network = read(path, "( hush cafe\u0301 'em a\\/b, us US )", words, silent=["HUSH"])
    assert list(sentences_of(network, 9)) == [(SILENCE, 0, 1, 2, 4, 3, SILENCE)]
    path.write_text(ARPA)
    assert network_words(path) == ["a", "b"]


def test_theanolm_lattice_loads(shared_data):
    lattice = shared_data / "htk-files" / "theanolm" / "lattice.slf"
    words = network_words(lattice)
    network = read_network(lattice, words)
    scores = sentences_of(network, 9)
    best = max(scores, key=scores.get)
    assert [words[word] for word in best[1:-1]] == ["it", "didn't", "elaborate"]
    assert scores[best] == pytest.approx(-62.05 - 78.74 - 62.72 - 13.83)
    assert_sound(network)


DOUBLING = "$v0 = a a;" + "".join(f"$v{n + 1} = $v{n} $v{n};" for n in range(40)) + "($v40)"
CHAIN = "$v0 = a;" + "".join(f"$v{n + 1} = $v{n};" for n in range(2000)) + "($v2000)"
REFUSALS = [
    ("( a x y )", "no pronunciation: x, y"),
    ("a\nb\nc\n", "is not a grammar"),
    ("", "line 1: found the end"),
    ("( sil )", "no sentence with a word"),
    ("$x = a\n$y = b;\n($x)", r"line 2: found '\$y' where ';'"),
    ("\n( $x )", r"line 2: \$x is not defined"),
    ("$x = a; $x = b; ($x)", "defined twice"),
    ("( a | )", r"found '\)' where a word"),
    ("( a ]", r"found ']' where '\)'"),
    ("( a ) /* b", "never closed"),
    ("( << a >> )", "context-dependent loops"),
    ("(" * 5000 + "a" + ")" * 5000, "nested more than 100"),
    (CHAIN, "nested more than 100"),
    (DOUBLING, "more than 1,000,000 nodes"),
    (ARPA.replace("ngram 2=2", "ngram 2=2\nngram 3=1"), "line 6: 3-grams are not supported"),
    (ARPA.replace("1=5", "1=6"), "declares 6 unigrams"),
    (ARPA.replace("1=5", "1=9999999999"), "the limit is"),
    (ARPA.replace("\\end\\", ""), "cut short"),
    (ARPA.replace("<s> a", "<s> c"), "line 15: 'c' is not among the unigrams"),
    (ARPA.replace("-0.5", "0.5"), "not the logarithm of a probability"),
    (ARPA.replace("-0.5", "-0,5"), "'-0,5' where a logarithm"),
    (SLF.replace("LINKS=3", "LINKS=4"), "declares 3 nodes and 4 arcs"),
    (SLF.replace("NODES=3", "NODES=2000000000"), "from 0 to 1,000,000"),
    (SLF.replace("E=2", "E=7"), "line 9: needs E="),
    (SLF.replace("S=1 E=2", "S=0 E=2"), r"one end node.*has 2 \(1, 2\)"),
    (SLF.replace("l=-2", "l=nan"), "line 8: l=nan is not a number"),
    (SLF.replace("I=1", "I=1 L=digits"), "sub-lattices"),
    (SLF.replace("I=1", "I=1 W=c"), "has the word 'a', but ends at a node with 'c'"),
    (SLF.replace("l=-2", "l~abcd"), "must be text"),
    (SLF + SLF, "holds one lattice"),
    ("N=4 L=4\nJ=0 S=0 E=1 W=a\nJ=1 S=1 E=2\nJ=2 S=2 E=1 l=-1\nJ=3 S=2 E=3", "node 2 to node 1.*cycle with no word"),
]


@pytest.mark.parametrize(("text", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_refusal_names_the_cause(path, text, message):
    with pytest.raises(HtkwrapError, match=f"network.*{message}"):
        read(path, text)


def test_grammar_at_the_nesting_limit(path):
    assert spelt(read(path, "( b | c " * 100 + "a" + ")" * 100), 3) == {"_b_": 0}


def _combined(rules):
    """A grammar's text with the regular expression of the same language."""
    forms = [
        ("{} {}", "{}{}"),
        ("( {} | {} )", "(?:{}|{})"),
        ("[ {} ]", "(?:{})?"),
        ("{{ {} }}", "(?:{})*"),
        ("< {} >", "(?:{})+"),
    ]
    return st.builds(
        lambda form, one, two: tuple(map(str.format, form, one, two)), st.sampled_from(forms), rules, rules
    )


@settings(max_examples=100)
@given(st.recursive(st.sampled_from("abc").map(lambda word: (word, word)), _combined, max_leaves=8))
def test_grammar_allows_what_its_regular_expression_does(path, rule):
    network = read(path, f"( {rule[0]} )")
    sentences = ("".join(said) for length in range(5) for said in product("abc", repeat=length))
    assert set(spelt(network, 6)) == {f"_{said}_" for said in sentences if re.fullmatch(rule[1], said)}
    assert_sound(network)


@given(st.lists(st.lists(st.integers(0, 2), max_size=4), min_size=1, max_size=6))
def test_bigram_round_trips_through_both_files(path, sentences):
    network, bigram = bigram_network(Ragged.of(sentences), 3), count_bigram(Ragged.of(sentences), 3)
    tokens = ["<s>", *WORDS, "</s>"]
    arcs = list(zip(network.sources, network.targets, network.log_probabilities, strict=True))
    assert_same_network(read(path, render("htk/network.slf.j2", words=["!NULL", *tokens], arcs=arcs)), network)

    unigrams = [f"{p} {word} {b}" for p, word, b in zip(bigram.unigrams, tokens, bigram.back_offs, strict=True)]
    pairs = zip(bigram.conditionals, bigram.histories, bigram.successors, strict=True)
    bigrams = [f"{p} {tokens[first]} {tokens[second]}" for p, first, second in pairs]
    sizes = ["ngram 1=5", f"ngram 2={len(bigrams)}"]
    lines = ["\\data\\", *sizes, "\\1-grams:", *unigrams, "\\2-grams:", *bigrams, "\\end\\"]
    assert_same_network(read(path, "\n".join(lines)), network)


@settings(max_examples=300)
@given(st.one_of(*(mutated(text.encode()) for text in (SLF, ARPA, GRAMMAR))))
def test_damaged_file_is_refused_or_sound(path, content):
    if network := read_or_refuse(lambda path: read_network(path, network_words(path)), path, content):
        assert_sound(network)
