from pathlib import Path

import pytest
from click.testing import CliRunner

from htkwrap.cli import main

CALLS = [
    "align {} {}",
    "check {}",
    "cluster {}",
    "compare {} {}",
    "features {} -o out",
    "init --like {}",
    "landmarks {} -o out",
    "modes {} -o out.png",
    "overlay {} {} -o out.mp4",
    "report {}",
    "run {}",
    "score {} {}",
    "status {}",
    "train {} -o out",
    "transcribe {} {}",
    "viewers export -o {}",
    "viewers prepare {} -o out",
]


@pytest.mark.parametrize("wrong", ["absent", "folder", "empty", "binary", "empty/below"])
@pytest.mark.parametrize("call", CALLS)
def test_a_wrong_path_gives_a_message_and_changes_nothing(call, wrong, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("folder").mkdir()
    Path("empty").touch()
    Path("binary").write_bytes(bytes(range(256)))
    result = CliRunner().invoke(main, call.format(wrong, wrong).split(), catch_exceptions=False)
    assert result.exit_code and "Error: " in result.stderr
    assert sorted(path.name for path in Path().rglob("*")) == ["binary", "empty", "folder"]


def test_help_cuts_no_summary_short():
    assert "..." not in CliRunner().invoke(main, ["--help"]).output.split("Commands:")[1]
