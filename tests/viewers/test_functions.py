"""The viewers' commands as functions."""

import pytest

import htkwrap
from htkwrap.formats.tables import write_table
from tests.viewers.experiment import LETTERS, request, write_recipe


def test_an_experiment_from_preparing_to_exporting(tmp_path, corpus):
    out, first = tmp_path / "run", {"participant": "01", "phase": "test", "trial": 1}
    plan = htkwrap.prepare_viewers(write_recipe(tmp_path, corpus, LETTERS), out, {"viewers.repetitions": 1}, jobs=1)
    assert len(plan.clips) == 3
    with htkwrap.serve_viewers(out, port=0, scripted=True) as server:
        assert server.url == f"http://127.0.0.1:{server.address[1]}/"
        request(server, "/start", first)
        assert request(server, "/answer", first | {"answer": "A"})[0] == 200
    with pytest.raises(ConnectionError):
        request(server, "/")
    assert any(htkwrap.group_test(out).iterdir())
    write_table(tmp_path / "typed.csv", ["trial", "NA"], [(1, "A"), (2, "C"), (3, "D")])
    assert htkwrap.read_answers(out, tmp_path / "typed.csv", scripted=True).new == 3
    assert sorted(answer.participant for answer in htkwrap.export_answers(out).answers) == ["01", "NA", "NA", "NA"]
    assert htkwrap.rename_participant(out, "na", "p2") == "P2"
    assert htkwrap.withdraw_participant(out, "p2") == "P2 (withdrawn)"
    assert [answer.participant for answer in htkwrap.export_answers(out).answers] == ["01"]


def test_options_are_checked_as_on_the_command_line(prepare):
    out = prepare(LETTERS).run_folder
    with pytest.raises(htkwrap.HtkwrapError, match="up to 65535"):
        htkwrap.serve_viewers(out, port=70_000)
    with pytest.raises(htkwrap.HtkwrapError, match="0 to 600"):
        htkwrap.group_test(out, pause=-1)
    assert htkwrap.group_test(out, name=2).name == "test-2"


@pytest.mark.parametrize("function", [htkwrap.serve_viewers, htkwrap.group_test, htkwrap.export_answers])
def test_a_folder_that_is_not_prepared_is_named(tmp_path, function):
    with pytest.raises(htkwrap.HtkwrapError, match="prepare"):
        function(tmp_path)
