"""Maps as people share them, and phone sets other than the maps' own."""

import pytest

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.corpus.phonemes import classify
from htkwrap.visemes.map_files import published_map, read_map


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "lips,teeth\np,f\nb,v\n"),
        ("m.txt", "[p, b]\n[f, v]\n"),
        ("m.txt", "p lips\nb lips\nf teeth\nv teeth\n"),
        ("m.txt", "p p\nb p\nf f\nv f\n"),
        ("m.txt", "V1 p b\nV2 f v\n"),
        ("m.csv", "Phone,Viseme ID\np,1\nb,1\nf,2\nv,2\n"),
        ("m.json", '{"A": ["P", "B"], "B": ["F", "V"]}'),
        ("m.json", '{"p": 1, "b": 1, "f": 2, "v": 2}'),
        ("m.yaml", "lips:\n  - p\n  - b\nteeth: [f, v]\n"),
        ("m.py", "{'p': 'A', 'b': 'A', 'f': 'B', 'v': 'B'}\n"),
    ],
)
def test_layouts_of_a_map(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    found, lacking = read_map(tmp_path / name).completed("pbfv")
    assert (found.classes, lacking) == ((("p", "b"), ("f", "v")), ())


def test_a_published_map_applies_to_the_ipa():
    ipa, arpabet = ["pʰ", "b", "ʃ", "dʒ", "ˈɛ", "æ", "iː", "j"], ["p", "b", "sh", "jh", "eh", "ae", "iy", "y"]
    maps = [published_map("lee").completed(side)[0] for side in (ipa, arpabet)]
    assert maps[0].spell(ipa) == maps[1].spell(arpabet)


def test_a_map_that_mostly_misses_is_refused():
    with pytest.raises(HtkwrapError, match="The map lee has only 1 of the 5 phonemes"):
        published_map("lee").completed(["p", "@", "E:", "tS", "9"])


def test_sampas_symbols_get_no_class_from_arpabets_spelling():
    found = classify(["V", "Q", "OY", "@", "v", "S", "s"])
    assert [found[symbol] for symbol in "VQvs"] == [None, None, False, False]


def test_a_class_named_del_is_no_margin(tmp_path):
    (tmp_path / "k.csv").write_text("true,p,del,aa\np,9,3,0\ndel,8,7,0\naa,0,1,6\n")
    assert htkwrap.cluster(tmp_path / "k.csv", consonants="del").confusions.labels == ("aa", "del", "p")
