import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.errors import HtkwrapError
from htkwrap.formats.tables import parse_number, read_cells, read_own_table, read_table, write_table
from tests.formats.mutations import mutated, odd_names, read_or_refuse

CLEAN = 'speaker,word list,rate\ns1,"A, B",1.5\ns2,C,2\n'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\nSpeaker;Word List;RATE\ns1;A, B;1,5\ns2;C;2\n",
        "speaker\tword list\trate\ns1\tA, B\t1,5\ns2\tC\t2",
        'Our speakers, by rate,,\n,,\n\nspeaker , word list , rate,\ns1, "A, B" , 1.5,\n,,\n\ns2,C,2,\n',
        'rate,speaker,word_list\n1.5,s1,"A, B"\nrate,speaker,word_list\n2,s2,C\n',
    ],
)
def test_tables_read_the_same_however_they_are_saved(saved, text):
    rows = read_table(saved("table.csv", text), ["speaker", "rate"])
    assert [(row["speaker"], row["word_list"], row.number("rate")) for row in rows] == [
        ("s1", "A, B", 1.5),
        ("s2", "C", 2),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "needs a header with the columns speaker"),
        ("speaker,Speaker\n1,2\n", "line 1: has two columns named speaker"),
        ("title\nspeaker,text\n\ns1,A, B\n", "line 4: has 3 cells"),
        ('speaker,text\ns1,"open\ns2,B\n', "line 2: is not valid CSV"),
    ],
)
def test_faults_name_their_line(saved, text, message):
    with pytest.raises(HtkwrapError, match=message):
        read_table(saved("table.csv", text), ["speaker"])


@pytest.mark.parametrize(("cell", "message"), [("1,234", "ambiguous"), ("nan", "a number"), ("1_0", "a number")])
def test_a_doubtful_number_is_refused(cell, message):
    with pytest.raises(HtkwrapError, match=message):
        parse_number(cell, "here")


@pytest.mark.parametrize(
    "text", [",p,b\np,3,1\nb,0,2\n", "Counts, summed\n\n;p;b\np;3;1\n;;\nb;0;2", "\tp\tb\np\t3\t1\nb\t0\t2"]
)
def test_a_grid_keeps_its_empty_corner(saved, text):
    assert [cells for _, cells in read_cells(saved("table.csv", text))] == [
        ["", "p", "b"],
        ["p", "3", "1"],
        ["b", "0", "2"],
    ]


@given(rows=st.lists(st.tuples(odd_names, st.lists(odd_names, min_size=1, max_size=3).map(" ".join)), max_size=5))
def test_written_tables_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    write_table(path, ["name", "text"], rows)
    assert [(row["name"], row["text"]) for row in read_own_table(path)] == rows
    assert [(row["name"], row["text"]) for row in read_table(path, ["name", "text"])] == rows


@given(data=mutated(CLEAN.encode()))
def test_a_damaged_table_is_read_or_refused(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    assert all("rate" in row.cells for row in read_or_refuse(lambda p: read_table(p, ["rate"]), path, data) or ())
    assert all(any(cells) for _, cells in read_or_refuse(read_cells, path, data) or ())
