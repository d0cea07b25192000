import pytest

from htkwrap.errors import HtkwrapError
from htkwrap.viewers.results import read_results
from htkwrap.viewers.sitting import Sitting
from tests.viewers.experiment import CVC, LETTERS, OPEN, TRAINED, clip_in, htkwrap, right, sit


class Group:
    """A group test, with the right answers as read off the playlist's own clips."""

    def __init__(self, folder, *options, sheet="test-1"):
        htkwrap("viewers", "group", "--out", folder.run_folder, *options)
        self.folder, self.place = folder, folder.root / "groups" / sheet
        playlist = (self.place / "playlist.m3u").read_text().splitlines()
        self.answers = [right(clip_in(self.place / line)) for line in playlist if line[0] != "#"]

    def table(self, row="{n},{answer}", header="trial,P1"):
        return "\n".join([header, *(row.format(n=n, answer=answer) for n, answer in enumerate(self.answers, 1))])

    def read(self, text, *options, fails=False):
        (path := self.place / "answers.csv").write_bytes(text.encode())
        arguments = "--out", self.folder.run_folder, "--answers", path, "--scripted", *options
        return htkwrap("viewers", "read", *arguments, fails=fails)

    def hits(self):
        return [row.hits for row in read_results(self.folder).rows if row.level == "word"]


@pytest.fixture
def group(prepare):
    return Group(prepare(LETTERS))


def test_tables_as_people_save_them_give_the_same_answers(group):
    blank = (group.place / "answers.csv").read_text().splitlines()
    filled = [line.replace(",,", f",{answer},", 1) for line, answer in zip(blank[1:], group.answers, strict=True)]
    assert "6 new" in group.read("\n".join([blank[0], *filled]))
    for text in (
        "\ufeffMonday's group\r\n\r\n" + group.table("{n}; {answer} ;late\r", "Clip;p01;Notes\r").lower(),
        group.table("TEST-1\tp01\t{n}.0\t{answer}", "Sheet\tParticipant\tTrial\tAnswer"),
    ):
        assert "0 new, 0 corrected, 6 stored already" in group.read(text)
    assert group.hits() == [1] * 6 and read_results(group.folder).scripted == {"P01"}


@pytest.mark.parametrize(
    ("last_row", "message"),
    [
        ("6,A/C", "line 7: P1's answer 'A/C' is not one of A, C, D"),
        ("6,", "P1 has nothing for trial 6"),
        ("", "P1 has nothing for trial 6"),
        ("5,A", "line 7: repeats trial 5"),
        ("7,A", "sheet test-1 has 1 to 6"),
    ],
)
def test_a_table_with_a_fault_stores_nothing(group, last_row, message):
    assert message in group.read(group.table().rpartition("\n")[0] + f"\n{last_row}", fails=True)
    assert group.hits() == []


def test_no_answer_is_a_deletion_and_a_correction_keeps_the_old_answer(group):
    assert "6 new" in group.read("trial,P1\n1,-", "--allow-empty")
    assert {row.deletions for row in read_results(group.folder).rows} == {1}
    assert "add --correct" in group.read(group.table(), fails=True)
    assert "6 corrected" in group.read(group.table(), "--correct")
    assert group.hits() == [1] * 6
    with group.folder.store() as store:
        assert store._run("SELECT COUNT(*) FROM answers").fetchone() == (12,)


def test_sheets_never_replace_a_browser_s_answers(group):
    sit(group.folder, "P1", "test", right, trials=1)
    assert "took this test in a browser" in group.read(group.table(), "--correct", fails=True)


def test_a_mended_code_is_not_counted_twice(group):
    group.read(group.table(header="trial,P1O"))
    for options in (), ("--correct",):
        output = group.read(group.table(header="trial,P10"), *options, fails=True)
        assert "P10 on test-1: 6 new" in output and "shares 100% of the answers of P1O" in output
    htkwrap("viewers", "rename", "p1o", "p10", "--out", group.folder.run_folder)
    assert "0 new, 0 corrected, 6 stored" in group.read(group.table(header="trial,P10"))
    assert "6 new" in group.read(group.table(header="trial,P1O"), "--accept")
    assert len(group.hits()) == 12


def test_a_withdrawn_participant_does_not_return_with_the_table(group):
    group.read(group.table())
    htkwrap("viewers", "withdraw", "P1", "--out", group.folder.run_folder)
    assert "take their column out" in group.read(group.table(), fails=True)
    assert group.hits() == []


def test_a_second_group_has_its_own_codes_and_cannot_replace_the_first(group):
    second = Group(group.folder, "--name", "2", sheet="test-2")
    assert (second.place / "answers.csv").read_text().startswith("sheet,trial,P21,P22,")
    group.read(group.table("test-1,{n},{answer}", "sheet,trial,P1"))
    assert "needs another code" in second.read(second.table("test-2,{n},A", "sheet,trial,P1"), "--correct", fails=True)
    assert "6 answers would change" in group.read(
        group.table("test-1,{n},A", "sheet,trial,P1"), "--correct", fails=True
    )
    assert group.hits() == [1] * 6


def test_a_group_s_second_test_has_the_codes_of_its_first(prepare):
    first = Group(folder := prepare(TRAINED), "--phase=pre", sheet="pre-1")
    first.read(first.table(header="trial,V7"))
    second = Group(folder, "--phase=post", sheet="post-1")
    assert (second.place / "answers.csv").read_text().startswith("sheet,trial,V7\n")


@pytest.mark.parametrize("heading", ["Correct answer", "Answer key", "KEY", "Target word", "Answer", "ground-truth"])
def test_an_answer_key_is_no_participant(group, heading):
    output = group.read(group.table("{n},A,{answer}", f"trial,P1,{heading}"))
    assert f"Ignored columns: {heading.lower()}." in output and len(group.hits()) == 6


@pytest.mark.parametrize(
    ("header", "row", "doubt"),
    [
        ("trial,P1,", "{n},A,C", "Column 3 is filled but has no heading"),
        ("trial;;P1;;", "{n};C;A;;", "Column 2 is filled but has no heading"),
        ("trial,P1,Richtig", "{n},A,{answer}", "'richtig' may be no participant's code"),
    ],
)
def test_a_table_in_doubt_is_shown_and_stored_only_if_accepted(group, header, row, doubt):
    table = group.table(row, header)
    for output in group.read(table, fails=True), group.read(table, "--dry-run"):
        assert doubt in output and "P1 on test-1: 6 new. The first answers are A, A, A." in output
    assert group.hits() == []
    group.read(table, "--accept")
    assert group.hits()


def test_row_numbers_and_empty_columns_raise_no_doubt(group):
    assert "6 new" in group.read(group.table("{n},{n},{answer},,", ",trial,P1,,"))


def test_making_the_test_again_keeps_typed_answers_and_the_order(group):
    group.read(group.table())
    assert Group(group.folder).answers == group.answers
    assert (group.place / "answers.csv").read_text() == group.table()


def test_printed_sheets_fix_the_design(prepare, group):
    prepare(LETTERS, seed=2, fails=True)
    assert "answer sheets of another design" in prepare.output
    with pytest.raises(HtkwrapError, match="on answer sheets"):
        Sitting(group.folder)


def test_with_two_sheets_a_table_must_say_which(prepare):
    folder = prepare(TRAINED)
    assert "--phase pre or" in htkwrap("viewers", "group", "--out", folder.run_folder, fails=True)
    assert "name may have" in htkwrap(
        "viewers", "group", "--out", folder.run_folder, "--phase=pre", "--name=../x", fails=True
    )
    _, post = (Group(folder, "--phase", phase, sheet=f"{phase}-1") for phase in ("pre", "post"))
    assert Sitting(folder).phases == ["training"]
    assert "needs one of post-1, pre-1" in post.read(post.table(), fails=True)
    post.read(post.table("post-1,{n},{answer}", "sheet,trial,P1"))
    assert {(row.phase, row.hits == row.n) for row in read_results(folder).rows} == {("post", True)}


def test_labels_stay_text_on_the_sheet_and_are_read_back(prepare):
    group = Group(prepare({"tasks": [OPEN, {**CVC, "labels": {"iy": "<b>ee</b>"}}]}))
    pages = [(group.place / name).read_text() for name in ("sheet.html", "playlist.html", "playlist.m3u")]
    assert "&lt;b&gt;ee" in pages[0] and not any(text in page for page in pages for text in ("<b>ee", "BAT", "bat1"))
    group.read(group.table().replace("iy", "<B>ee</B>"))
    assert all(row.hits == row.n for row in read_results(group.folder).rows)
