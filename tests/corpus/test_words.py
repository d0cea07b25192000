import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.corpus.phonemes import CONSONANTS, VOWELS, classify, is_vowel
from htkwrap.corpus.words import Speller, read_dictionary
from htkwrap.errors import HtkwrapError
from htkwrap.formats.dictionary import word_key, write_dictionary
from htkwrap.formats.labels import SILENCES
from tests.formats.mutations import mutated, odd_names, read_or_refuse

CLEAN = {"'EM": (("ah", "m"),), "AGAIN": (("ah", "g", "eh", "n"), ("ah", "g", "ey", "n")), "BIN": (("b", "ih", "n"),)}
STYLES = {
    "beep": "# BEEP\n#\n'EM\t\tah m\nAGAIN\tah g eh n\nAGAIN\tah g ey n\n<PAUSE> sil\nBIN  b ih n\n",
    "cmudict": ";;; a comment\n#HASH  HH AE1 SH\n'EM  AH0 M\nAGAIN(1)  AH0 G EY1 N\nBIN  B IH1 N # a note\n"
    "AGAIN  AH0 G EH1 N\nBIN(1)  B IH2 N\n",
    "britfone": "'EM, ah m\nAGAIN(1), ah g ˈeh n\nAGAIN(2), ah g ˌey n\nBIN, b ˈih n\n",
    "htk": "\\'EM [THEM] 1.0 ah m sp\nAGAIN [] 0.6 ah g eh n sp\nAGAIN 0.4 ah g ey n sp\nAGAIN 0.4 ah g ey n sil\n"
    '"BIN" 1 b ih n sp\nSENT-END [] sil\n!ENTER []\n',
    "windows": "\ufeffBIN b ih n \r\n\r\n  AGAIN ah g eh n\r\n'EM ah m\r\nAgain ah g ey n",
    "spreadsheet": 'Our words;\nWord;Phonemes\n"\'EM";ah m\n;\nAGAIN;ah;g;eh;n\nAGAIN;"ah g ey n"\nBIN;b ih n\n',
}


def read(tmp_path, text, wanted=None, keep=()):
    (tmp_path / "dict").write_bytes(text.encode())
    return read_dictionary([tmp_path / "dict"], wanted, keep)


@pytest.mark.parametrize("style", STYLES)
def test_every_style_gives_the_clean_dictionary(tmp_path, style):
    assert read(tmp_path, STYLES[style], ["'em", "Again,", "BIN"]) == CLEAN


@pytest.mark.parametrize("wanted", [None, ["A"]])
@pytest.mark.parametrize("line", ["ZED", "ZED  ", "ZED [Z]", "ZED 0.5", "ZED # later", "ZED\tsp"])
def test_a_word_with_no_phonemes_is_an_error_even_if_unused(tmp_path, line, wanted):
    with pytest.raises(HtkwrapError, match="dict, line 3: ZED has no phonemes"):
        read(tmp_path, f"A ey\n\n{line}\nB b iy sp\n", wanted)


@pytest.mark.parametrize("text", ["A ey\nPAUSE sp", "A ey sp\nPAUSE [] sp", "A ey sp\nPAUSE sil"])
def test_a_word_may_stand_for_silence(tmp_path, text):
    assert read(tmp_path, text) == {"A": (("ey",),), "PAUSE": ()}


def test_odd_phonemes_stay_apart(tmp_path):
    found = read(tmp_path, "A 1 a+b\nB ˈæ æ viseme001 viseme002\nC S s 1\n", keep=["ˈæ"])
    assert found == {"A": (("1", "a+b"),), "B": (("ˈæ", "æ", "viseme001", "viseme002"),), "C": (("S", "s", "1"),)}


def test_words_that_differ_in_case_or_quotes_stay_apart_where_both_are_used(tmp_path):
    text = "US y uw eh s\nus ah s\n'N' ax n\nN eh n\n"
    assert read(tmp_path, text, ["US", "us", "N"]) == {
        "US": (("y", "uw", "eh", "s"),),
        "us": (("ah", "s"),),
        "N": (("eh", "n"),),
    }


def test_a_later_dictionary_adds_words_and_pronunciations(tmp_path):
    (tmp_path / "first").write_text("A  EY1\n")
    (tmp_path / "second").write_text("b b iy\na ax\na ey\n")
    assert read_dictionary([tmp_path / "first", tmp_path / "second"]) == {"A": (("ey",), ("ax",)), "b": (("b", "iy"),)}


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        ("Set blue, please.", "SET BLUE PLEASE"),
        ("“Set” — (blue)... ‘please’!", "SET BLUE PLEASE"),
        ("what’s ’em, cafe\u0301?", "WHAT'S 'EM CAFÉ"),
        ("Set in. blue in.", "SET IN. BLUE IN"),
        ("-5 5. . A\\B", "-5 5 . A\\B"),
        ("<s> SET sp <noise> </s>", "SET"),
        ("-7 7% & [set] .7", "? ? ? ? ?"),
    ],
)
def test_case_and_punctuation_are_forgiven_but_words_are_not_changed(typed, spelt):
    words = ["SET", "BLUE", "PLEASE", "WHAT'S", "'EM", "EM", "CAFÉ", "IN", "IN.", "-5", "5", "7", ".", "A\\B"]
    speller = Speller.of_dictionary(dict.fromkeys(words, (("p",),)) | {"<noise>": ()})
    assert " ".join(word or "?" for word in speller.spell(typed.split()) if word != "") == spelt


def test_vowels_and_consonants_are_known_in_each_alphabet():
    assert not VOWELS & CONSONANTS
    assert {is_vowel(p) for p in ["az", "AH0", "ˈæ", "iː", "əʊ", "ã", "aɪə", "ɚ"]} == {True}
    assert {is_vowel(p) for p in ["y", "NG", "tʃ", "t͡ʃ", "ɹ", "n̩", "pʰ", "ç"]} == {False}
    assert {is_vowel(p) for p in ["1", "a+b", "viseme001", "spn", "", "@", "xx", "zq", "yy"]} == {None}


def test_y_is_a_vowel_only_in_the_ipa():
    assert classify(["y", "j", "ʁ", "ts"]) == {"y": True, "j": False, "ʁ": False, "ts": False}
    assert classify(["y", "jh", "ˈæ"])["y"] is classify(["y", "j", "ʁ"], consonants=["y"])["y"] is False


def test_britfone_loads_and_all_its_phonemes_are_known(shared_data):
    dictionary = read_dictionary([shared_data / "britfone/britfone.main.3.0.1.csv"])
    assert len(dictionary) > 15_000
    assert dictionary["'D"] == (("d",), ("ə", "d"))
    classes = [is_vowel(p) for p in {p for variants in dictionary.values() for said in variants for p in said}]
    assert (classes.count(True), classes.count(False), classes.count(None)) == (21, 24, 0)


_SAID = st.lists(st.sampled_from(["aa", "b", "ŋ", "a+b", "v001"]), min_size=1, max_size=4).map(tuple)


@given(
    words=st.lists(
        odd_names.filter(lambda word: word.lower() not in SILENCES and word[-1] != ")"), min_size=1, unique_by=word_key
    ),
    variants=st.lists(_SAID, min_size=1, max_size=3, unique=True).map(tuple),
)
def test_written_dictionaries_read_back(tmp_path_factory, words, variants):
    path = tmp_path_factory.getbasetemp() / "round.dict"
    write_dictionary(path, dict.fromkeys(words, variants))
    assert read_dictionary([path]) == dict.fromkeys(words, variants)


@given(data=st.sampled_from(list(STYLES.values())).flatmap(lambda text: mutated(text.encode())))
def test_a_damaged_dictionary_is_read_or_refused(tmp_path_factory, data):
    found = read_or_refuse(lambda path: read_dictionary([path]), tmp_path_factory.getbasetemp() / "damaged.dict", data)
    assert all(word and all(variants) for word, variants in (found or {}).items())
