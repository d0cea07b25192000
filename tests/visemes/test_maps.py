import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.errors import HtkwrapError
from htkwrap.visemes.map_files import PUBLISHED, published_map, read_map
from htkwrap.visemes.maps import VisemeMap

TABLE_1 = (
    "{ax} {v} {oy} {f zh w} {k b d th p} {l jh} {g m z y ch dh s r t sh} {n hh ng} "
    "{ea ae ao uw oh ia ey ua er} {ay aa ah aw uh ow ih iy az eh}"
)
BEEP = set(re.findall(r"\w+", TABLE_1)) - {"az"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(text):
        path.write_bytes(text.encode())
        return read_map(path)

    path = tmp_path_factory.mktemp("maps") / "map.txt"
    return read


def test_port_and_bass_are_homophones_under_table_1(read):
    dictionary = {"PORT": [("p", "ao", "t")], "BASS": [("b", "ae", "s")], "FORT": [("f", "ao", "t")]}
    assert read(TABLE_1).homophones(dictionary) == {("V05", "V09", "V07"): ("BASS", "PORT")}


@pytest.mark.parametrize(
    ("name", "size", "lacks"), [("lee", 13, ["ax"]), ("jeffers", 11, ["hh"]), ("neti", 12, []), ("bozkurt", 15, [])]
)
def test_published_maps_over_beep(name, size, lacks):
    completed, uncovered = published_map(name).completed(BEEP)
    assert list(uncovered) == sorted(["ea", "ia", "oh", "ua", *lacks])
    assert len(completed) == size + len(uncovered)
    assert ("p", "b", "m") in completed.classes
    assert name.title() in PUBLISHED[name]


def test_completing_drops_what_is_not_in_the_inventory_and_minds_case_only_where_it_matters():
    assert VisemeMap((("P", "B"), ("ZH",))).completed(["t", "p", "b"]) == (VisemeMap((("p", "b"), ("t",))), ("t",))
    assert VisemeMap((("s", "z"),)).completed(["S", "s"]) == (VisemeMap((("s",), ("S",))), ("S",))


@pytest.mark.parametrize(
    "text",
    [
        "p b m\nf v\ni:\n",
        "\ufeff# mine\r\np, b, m  # lips\r\n\r\nf,v,\r\ni:,,\r\n,,\r\n",
        "My map\nlips: p b m\nteeth = f, v\nspread: {i:}\n",
        "class,phoneme\nA,p\nA,b\nB,f\nA,m\nB,v\nC,i:\n",
        "Table 1: viseme for each phoneme;\n\nPhonemes;Viseme\np b m;1\n;\nf, v;2\ni:;3\n",
        "Viseme\tPhonemes\nV01\t/p/ /b/ /m/\nV02\t/f/ /v/\nV03\t/i:/\n",
        'speaker,size,class,phoneme\ns,3,V01,"p b m"\ns,3,V02,f\ns,3,V02,v\ns,3,V03,i:\n',
    ],
)
def test_files_as_people_write_them(read, text):
    assert read(text).classes == (("p", "b", "m"), ("f", "v"), ("i:",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p b\nf p\n", "line 2: 'p' is already in another class, on line 1"),
        ("a: p\nb: f\nv w\n", "line 3: 'v w' has no class name"),
        ("size,class,phoneme\n2,A,p\n3,A,p\n", "several maps"),
        ("class,phoneme\nA,p\n,b\n", "line 3: the class cell is empty"),
        ("", "two classes or more"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(HtkwrapError, match=message):
        read(text)


@given(st.lists(st.sampled_from(["class", "phoneme", "p", "b", "f", *' ,;:\n\n{}/"#']), max_size=25))
def test_any_text_gives_a_map_or_a_message(read, pieces):
    with suppress(HtkwrapError):
        assert len(read("".join(pieces))) >= 2
