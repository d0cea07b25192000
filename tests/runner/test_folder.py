import json

import pytest

from htkwrap.errors import HtkwrapError
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.status import read_status


def test_a_second_run_is_refused_until_the_first_ends(tmp_path):
    with RunFolder.open(tmp_path), pytest.raises(HtkwrapError, match="another run"), RunFolder.open(tmp_path):
        pass
    with RunFolder.open(tmp_path) as folder:
        assert folder.store.get("unknown") is None


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "results.csv"])
def test_other_peoples_folders_are_left_alone(tmp_path, name):
    (tmp_path / name).write_text("mine")
    for path, message in [(tmp_path, "holds other files"), (tmp_path / name, "is a file")]:
        with pytest.raises(HtkwrapError, match=message), RunFolder.open(path):
            pass
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]
    with pytest.raises(HtkwrapError, match=r"not a run"):
        read_status(tmp_path)


def test_a_very_long_path_works_and_a_damaged_record_is_named(tmp_path):
    with RunFolder.open(tmp_path.joinpath(*["a" * 200] * 5)) as folder:
        folder.store.add("key", "{}")
        assert folder.store.get("key") == {}
        (folder.path / "htkwrap-state/records/key.json").write_text("{")
        with pytest.raises(HtkwrapError, match=r"key\.json: is damaged"):
            folder.store.get("key")


def test_what_a_kill_leaves_is_taken_up_and_users_files_stay(tmp_path):
    (tmp_path / "htkwrap-state").mkdir()
    for name in ("htkwrap-state/partial", ".partial-0123456789ab.json", "notes.txt"):
        (tmp_path / name).touch()
    assert read_status(tmp_path).state == "killed"
    with RunFolder.open(tmp_path) as folder:
        folder.write_manifest(engine="htk")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["htkwrap-state", "manifest.json", "notes.txt"]
    assert read_status(tmp_path).state == "finished"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("manifest.json", json.dumps({"format": 3}), "has format 3"),
        ("manifest.json", "[", "is damaged"),
    ],
)
def test_damage_and_other_versions_are_named(tmp_path, name, text, message):
    (tmp_path / "htkwrap-state").mkdir()
    (tmp_path / name).write_text(text)
    with pytest.raises(HtkwrapError, match=message), RunFolder.open(tmp_path):
        pass
    assert (tmp_path / name).read_text() == text
