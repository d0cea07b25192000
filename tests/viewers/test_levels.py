import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.levels import Heading, make_scorer, trial_rows
from htkwrap.recipe.loading import load_recipe
from htkwrap.recipe.segments import ScoringSettings

SPELT = {
    "BAT": ["b ae t"],
    "PAT": ["p ae t"],
    "BRAT": ["b r ae t"],
    "SEA": ["s iy"],
    "SEE": ["s iy"],
    "READ": ["r iy d", "r eh d"],
    "BED": ["b eh d"],
    "EAR": ["ia"],
}
DICTIONARY = {word: tuple(tuple(each.split()) for each in variants) for word, variants in SPELT.items()}
SCORER = make_scorer(ScoringSettings(groups=[["c", "E", "d"]], map="lee"), DICTIONARY, "ABCDEF", ())


def rows(comparisons):
    return {row.level: row for row in trial_rows([(Heading(*"1234567"), comparisons)])}


def counts(comparisons):
    """Hits, deletions, substitutions and insertions by level."""
    return {level: row[9:13] for level, row in rows(comparisons).items()}


def test_a_group_forgives_its_members_and_raises_chance():
    found = rows(SCORER.closed("C", "D", "ABCDEF"))
    assert found["word"][8:] == (1, 0, 0, 1, 0, "C", "D", 1 / 6)
    assert found["group"][8:] == (1, 1, 0, 0, 0, "C+D+E", "C+D+E", 3 / 6)
    assert rows(SCORER.closed("A", None, "ABCDEF"))["group"][8:] == (1, 0, 1, 0, 0, "A", "", 1 / 6)


def test_a_centre_phoneme_is_scored_as_phone_and_viseme():
    found = rows(SCORER.centre("p", "b", ["p", "b", "t", "d", "s"]))
    assert [(row.hits, row.chance) for row in found.values()] == [(0, 1 / 5), (1, 2 / 5)]


@pytest.mark.parametrize(
    ("said", "typed", "word", "phone", "viseme"),
    [
        ("BAT", "PAT", (0, 0, 1, 0), (2, 0, 1, 0), (3, 0, 0, 0)),
        ("BAT", "BRAT", (0, 0, 1, 0), (3, 0, 0, 1), (3, 0, 0, 1)),
        ("SEA", "SEE", (1, 0, 0, 0), (2, 0, 0, 0), (2, 0, 0, 0)),  # a homophone
        ("BED", "READ", (0, 0, 1, 0), (2, 0, 1, 0), (2, 0, 1, 0)),  # the better pronunciation
        ("BAT", "BATT", (0, 0, 1, 0), (0, 3, 0, 0), (0, 3, 0, 0)),  # not in the dictionary
        ("BAT", "", (0, 1, 0, 0), (0, 3, 0, 0), (0, 3, 0, 0)),
        ("SEA BAT", "SEE PAT EAR", (1, 0, 1, 1), (4, 0, 1, 1), (5, 0, 0, 1)),
    ],
)
def test_typed_words(said, typed, word, phone, viseme):
    assert counts(SCORER.typed(said.split(), (), typed.split())) == {"word": word, "phone": phone, "viseme": viseme}


def test_the_right_word_has_all_its_marked_phones_right():
    assert counts(SCORER.typed(["BAT"], ["sil", "b", "eh", "t", "sil"], ["BAT"]))["phone"] == (3, 0, 0, 0)


@pytest.mark.parametrize(
    ("said", "read", "answer", "hits"),
    [
        ("READ", "sil r eh d sil", "READ", 1),
        ("BAT", "b ae t s", "/b-ae-t-s/", 0),
        ("BAT", "sil", "", 0),
        ("SEA BAT BED", "s iy p ae t b eh d", "SEA /p-ae-t/ BED", 2),
    ],
)
def test_decoded_phones_make_a_word_only_if_they_are_its_pronunciation(said, read, answer, hits):
    row = rows(SCORER.decoded(said.split(), (), read.split()))["word"]
    assert (row.answer, row.hits, row.n) == (answer, hits, len(said.split()))


@given(*[st.sampled_from(sorted(set(SPELT) - {"READ"}))] * 2)
def test_a_machine_and_a_person_who_read_the_same_phones_score_the_same(said, read):
    assert counts(SCORER.decoded([said], (), DICTIONARY[read][0])) == counts(SCORER.typed([said], (), [read]))


def test_class_names_do_not_depend_on_the_inventory_and_uncovered_phonemes_keep_their_own():
    small = make_scorer(ScoringSettings(map="lee"), {}, (), ["iy"])
    assert small.visemes == SCORER.visemes
    assert rows(SCORER.typed(["EAR"], (), ["EAR"]))["viseme"].reference == "ia"


def test_a_map_file_is_found_beside_the_recipe(tmp_path):
    (tmp_path / "own.txt").write_text("P B\nt d\n")
    recipe = load_recipe({"corpus": {}, "scoring": {"map": tmp_path / "own.txt"}})
    visemes = make_scorer(recipe.scoring, DICTIONARY, (), ()).visemes
    assert [visemes[phoneme] for phoneme in "pbtd"] == ["V01", "V01", "V02", "V02"]


def test_settings_that_fit_nothing_are_refused():
    with pytest.raises(HtkwrapError, match="no clip says G"):
        make_scorer(ScoringSettings(groups=[["A", "G"]]), {}, "ABC", ())
    with pytest.raises(HtkwrapError, match="none of the 1 phonemes"):
        make_scorer(ScoringSettings(map="lee"), {}, (), ["q1"])
    with pytest.raises(HtkwrapError, match="one group only"):
        load_recipe({"corpus": {}, "scoring": {"groups": [["A", "B"], ["b", "C"]]}})
