import pytest

from htkwrap import HtkwrapError
from htkwrap.formats.questions import read_questions


def test_questions_are_read_from_among_other_commands(tmp_path):
    path = tmp_path / "tree.hed"
    path.write_text(
        'RO 100.0 stats\nTR 0\nQS  "L_Lips"  { p-*,b-* }\r\n'
        "QS 'R_Open' {\"*+aa\", *+ə,\n  *+ae}\nQS R_m {*+m}\n"
        'TB 350.0 "ST_p_2_" {("p","*-p+*","p+*","*-p").state[2]}\nAU "fulllist"\n',
        encoding="utf-8",
    )
    assert read_questions(path) == {"L_Lips": ("p-*", "b-*"), "R_Open": ("*+aa", "*+ə", "*+ae"), "R_m": ("*+m",)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TR 0\n", "has no questions"),
        ('TR 0\nQS "a" { p-*\nQS "b" { b-* }\n', "line 2: expected a question"),
        ('QS "a" { p-* }\nQS "a" { b-* }\n', "line 2: there is already another question named a"),
    ],
)
def test_bad_questions_are_named(tmp_path, text, message):
    (path := tmp_path / "tree.hed").write_text(text)
    with pytest.raises(HtkwrapError, match=message):
        read_questions(path)
