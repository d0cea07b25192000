"""An awkward corpus goes through a whole study, on each engine, and gives the plain corpus's words."""

import pytest

import htkwrap
from htkwrap.corpus.phonemes import VOWELS
from htkwrap.corpus.synthetic import synthesise
from htkwrap.formats.features import write_htk
from htkwrap.formats.tables import read_own_table, write_table
from htkwrap.recipe.corpus import SyntheticSettings
from tests.corpus.reading import recipe_from

ODD_WORDS = ["'EM", "WHAT'S", "42", "-5", "1E5", ".", "CAFÉ", "A\\B", "<script>", "=1+1", "{{x}}", "../x"]
ODD_PHONEMES = ["1", "a+b", "ˈæ", "æ", "viseme001", "viseme002"]
ODD_SPEAKERS = {"../x": (1, 1000), "=1+1": (1e-4, 0), "<script>": (1e6, 0)}  # Their features' scale and offset.


@pytest.fixture(scope="module")
def corpus():
    return synthesise(
        SyntheticSettings(speakers=1, sentences=30, vocabulary=20, dimensions=6, sentence_length=4, noise=0.5)
    )


def renamed(names, odd):
    return dict(zip(names, [*odd, *names[len(odd) :]], strict=True))


def recognise(corpus, folder, engine, speakers, words=(), phonemes=()):
    """Each speaker's hypotheses, in the corpus's own words, when it is saved under these names."""
    word_for = renamed(list(corpus.dictionary), words)
    phoneme_for = renamed(
        sorted({p for variants in corpus.dictionary.values() for said in variants for p in said}), phonemes
    )
    rows = []
    for speaker, (scale, offset) in speakers.items():
        for utterance in corpus.speakers[0].utterances:
            rows.append([speaker, utterance.name, f"{len(rows)}.htk", " ".join(map(word_for.get, utterance.words))])
            write_htk(folder / rows[-1][2], utterance.features.frames * scale + offset, 60)
    write_table(folder / "t.csv", ["speaker", "utterance", "features", "text"], rows)
    write_table(folder / "folds.csv", ["utterance", "role"], [(row[1], "test") for row in rows[:8]])
    entries = [(word_for[word], *map(phoneme_for.get, said)) for word in word_for for said in corpus.dictionary[word]]
    (folder / "dict").write_text("\n".join(map(" ".join, entries)), encoding="utf-8")
    vowels = [odd for phoneme, odd in phoneme_for.items() if phoneme in VOWELS]
    consonants = [odd for odd in phoneme_for.values() if odd not in vowels]
    recipe = {
        "engine": engine,
        "preset": "classic",  # under an LDA, rounding can move a frame of an alignment, and with it a few words
        "corpus": {"table": "t.csv", "dictionary": "dict", "vowels": vowels, "consonants": consonants},
        "folds": {"file": "folds.csv"},
        "model": {"mixtures": 2},
        "maps": {"from": "pooled", "sizes": []},
    }
    htkwrap.run(recipe_from(recipe, folder), folder / "run", jobs=1)
    plain, found = {odd: word for word, odd in word_for.items()}, {}
    for row in read_own_table(folder / "run/utterances.csv"):
        found.setdefault(row["speaker"], []).append(tuple(plain[word] for word in row["hypothesis"].split()))
    return found


@pytest.fixture(scope="module")
def expected(corpus, tmp_path_factory):
    hypotheses = recognise(corpus, tmp_path_factory.mktemp("plain"), "builtin", {"s1": (1, 0)})["s1"]
    assert len({word for words in hypotheses for word in words}) > 5
    return hypotheses


def test_odd_names_folders_offsets_and_scales_change_no_word(tmp_path, engine_name, corpus, expected):
    folder = tmp_path.joinpath("my run", "a=b", "données", "d" * 150)
    folder /= "e" * max(1, 400 - len(str(folder)))
    found = recognise(corpus, folder, engine_name, ODD_SPEAKERS, ODD_WORDS, ODD_PHONEMES)
    assert found == dict.fromkeys(ODD_SPEAKERS, expected)
    assert all(
        path.parent == folder or folder / "run" in path.parents for path in tmp_path.rglob("*") if path.is_file()
    )
