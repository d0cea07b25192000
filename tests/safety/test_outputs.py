"""A file is replaced only if htkwrap wrote it and it is unchanged, or with --force. An input never is."""

import json
import os
import shutil
from pathlib import Path

import pytest

import htkwrap
from htkwrap.formats.outputs import LEDGER, Outputs
from htkwrap.formats.tables import read_own_table
from htkwrap.viewers.folder import ViewerFolder
from tests.aam import faces
from tests.safety.commands import fails, succeeds
from tests.stored.studies import SWEEP, recipe
from tests.viewers import experiment

# A command, a file that it writes, and a file that it reads.
COMMANDS = {
    "run": ("run recipe.yaml --out run --jobs 1", "run/results.csv", "corpus/dictionary.txt"),
    "run's recipe": ("run recipe.yaml --out run --jobs 1", "run/recipe.yaml", None),
    "run's report": ("run recipe.yaml --out run --jobs 1", "run/report.html", "recipe.yaml"),
    "report": ("report run", "run/report.html", "run/utterances.csv"),
    "compare": ("compare run other --out both", "both/report.html", "other/results.csv"),
    "cluster": ("cluster matrix.csv --out out/maps.csv", "out/maps.csv", "matrix.csv"),
    "score": ("score said.txt read.txt --confusions out/counts.csv", "out/counts.csv", "read.txt"),
    "train": ("train recipe.yaml --out out/a.model", "out/a.model", "corpus/s01/u001.htk"),
    "mmf": ("train recipe.yaml --out out/b.model --mmf out/b.mmf", "out/b.mmf", "recipe.yaml"),
    "align": ("align reader.model corpus/s01/u001.htk --out out/a.mlf", "out/a.mlf", "reader.model"),
    "features": ("features video.yaml --out tracked --jobs 1", "tracked/features/ann/a.htk", "video/ann/a.mp4"),
    "tracking": ("features video.yaml --out tracked --jobs 1", "tracked/tracking.csv", "labelled/01.pts"),
    "overlay": ("overlay face.aam video/ann/a.mp4 --out out/a.mp4", "out/a.mp4", "video/ann/a.mp4"),
    "modes": ("modes face.aam --out out/a.png", "out/a.png", "face.aam"),
    "prepare": ("viewers prepare drawn/recipe.yaml --out seen", "seen/viewers/folds.csv", "drawn/clips.csv"),
    "group": ("viewers group --out seen", "seen/viewers/groups/test-1/sheet.html", None),
    "export": ("viewers export --out seen", "seen/viewers/exported-trials.csv", None),
}
RUN = COMMANDS["run"][0].split()
every_command = pytest.mark.parametrize("name", COMMANDS)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A folder in which every command has run once, and a copy from which it is restored."""
    folder = tmp_path_factory.mktemp("outputs") / "desk"
    written = htkwrap.synth(folder / "corpus", **SWEEP["corpus"]["synthetic"])
    corpus = htkwrap.load_recipe(written).corpus.model_dump(mode="json", exclude_defaults=True)
    video = {"video": "video/{speaker}/{utterance}.mp4", "landmarks": "labelled"}
    texts = {
        "recipe.yaml": json.dumps(recipe("recognition", corpus)),
        "video.yaml": json.dumps({"corpus": video, "aam": {"resolution": 12}}),
        "matrix.csv": ",p,b,m\np,5,2,1\nb,2,5,0\nm,1,0,5\n",
        "said.txt": "a one two\n",
        "read.txt": "a one three\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    faces.write_labelled(folder / "labelled", count=6)
    for start, speaker in enumerate(["ann", "bob"]):
        faces.write_clip(folder / f"video/{speaker}/a.mp4", faces.talk([start + t / 25 for t in range(6)])[0])
    (folder / "drawn").mkdir()
    experiment.draw_corpus(folder / "drawn")
    experiment.write_recipe(folder / "drawn", folder / "drawn", {"tasks": [experiment.OPEN]})
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in "run", "features", "prepare":
            succeeds(*COMMANDS[name][0].split())
        shutil.copytree("run", "other")
        shutil.copy("tracked/aam/ann.aam", "face.aam")
        htkwrap.train("recipe.yaml", "reader.model")
        experiment.sit(ViewerFolder(Path("seen")), "right", "test", experiment.right)
        for command in dict.fromkeys(command for command, _, _ in COMMANDS.values()):
            succeeds(*command.split())
    return folder, shutil.copytree(folder, folder.with_name("copy"))


@pytest.fixture(autouse=True)
def desk(prepared, monkeypatch):
    folder, copy = prepared
    shutil.rmtree(folder)
    monkeypatch.chdir(shutil.copytree(copy, folder))


def command_and_output(name):
    return COMMANDS[name][0].split(), Path(COMMANDS[name][1])


def ledger_of(out):
    return Path(out.parts[0], LEDGER)


@every_command
def test_a_changed_file_is_kept_and_named_until_forced(name):
    command, out = command_and_output(name)
    out.write_bytes(changed := b"mine\n" + out.read_bytes())
    assert f"{out}: has been changed" in fails(*command)
    assert out.read_bytes() == changed
    succeeds(*command, "--force")
    assert not out.read_bytes().startswith(b"mine")


@every_command
def test_a_foreign_file_is_kept_and_named_until_forced(name):
    command, out = command_and_output(name)
    entry, lines = json.dumps(Path(*out.parts[1:]).as_posix()), ledger_of(out).read_text().splitlines()
    ledger_of(out).write_text("\n".join(line for line in lines if entry not in line))
    out.write_text("mine\n")
    assert f"{out}: exists already" in fails(*command)
    assert out.read_text() == "mine\n"
    succeeds(*command, "--force")
    assert out.read_bytes() != b"mine\n"


@every_command
def test_an_unchanged_file_of_ours_is_replaced(name):
    command, out = command_and_output(name)
    entry = Path(*out.parts[1:]).as_posix()
    entries = map(json.loads, ledger_of(out).read_text().strip().splitlines())
    [kind] = {kind for kind, file, _ in entries if file == entry}
    with Outputs(Path(out.parts[0]), kind).writing(out) as partial:
        partial.write_text("earlier\n")
    succeeds(*command)
    assert out.read_bytes() != b"earlier\n"


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to], ids=["symbolic", "hard"])
@pytest.mark.parametrize("name", [name for name, (_, _, source) in COMMANDS.items() if source])
def test_an_input_is_never_written_over(name, link):
    (command, out), source = command_and_output(name), Path(COMMANDS[name][2])
    before = source.read_bytes()
    out.unlink()
    link(out, source.absolute())
    assert f"{out}: is an input" in fails(*command, "--force")
    assert source.read_bytes() == out.read_bytes() == before


@every_command
def test_a_pipe_is_refused_without_waiting(name):
    command, out = command_and_output(name)
    out.unlink()
    os.mkfifo(out)
    assert f"{out}: is a folder, a pipe" in fails(*command, "--force")
    assert out.is_fifo()


def test_a_run_leaves_the_folds_that_it_reads_in_its_own_folder():
    before = Path("run/folds.csv").read_bytes()
    for _ in range(2):
        succeeds(*RUN, "--set", "folds.file=run/folds.csv", "--set", "corpus.utterances=[u00*, u01*]", "--force")
        assert Path("run/folds.csv").read_bytes() == before
        assert len(list(read_own_table(Path("run/folds-used.csv")))) == 2 * 19
    succeeds(*RUN, "--set", "folds.file=run/folds.csv")
    assert Path("run/folds.csv").read_bytes() == Path("run/folds-used.csv").read_bytes() == before


def test_a_run_leaves_the_recipe_that_it_reads_in_its_own_folder():
    before = Path("run/recipe.yaml").read_bytes()
    succeeds("run", "run/recipe.yaml", *RUN[2:])
    assert not Path("run/recipe-used.yaml").exists()
    succeeds("run", "run/recipe.yaml", *RUN[2:], "--set", "decoding.penalty=-3", "--force")
    assert Path("run/recipe.yaml").read_bytes() == before
    assert htkwrap.load_recipe("run/recipe-used.yaml").decoding.penalty == -3
    succeeds("run", "run/recipe.yaml", *RUN[2:])
    assert not Path("run/recipe-used.yaml").exists()


def test_a_run_that_reads_another_of_its_tables_is_refused_and_removes_nothing():
    before = {path: path.read_bytes() for path in Path("run").rglob("*.csv")}
    assert "transcripts.csv: is an input" in fails(*RUN, "--set", "corpus.transcripts=run/transcripts.csv", "--force")
    assert {path: path.read_bytes() for path in before} == before


def test_features_keeps_typed_transcripts():
    table = Path("tracked/features.csv")
    table.write_text(typed := table.read_text().replace(".htk,", ".htk,HELLO"))
    assert "features-new.csv" in succeeds(*command_and_output("features")[0])
    assert table.read_text() == typed
    assert [row["text"] for row in read_own_table(Path("tracked/features-new.csv"))] == ["", ""]


def test_features_of_one_speaker_keeps_the_others_files_and_rows():
    before = {path: path.read_bytes() for path in Path("tracked").rglob("*") if path.is_file() and "bob" in str(path)}
    succeeds(*command_and_output("features")[0], "--set", "corpus.speakers=[ann]", "--set", "aam.shape_modes=1")
    assert len(before) >= 2
    assert {path: path.read_bytes() for path in before} == before
    for name in "features.csv", "tracking.csv":
        assert {row["speaker"] for row in read_own_table(Path("tracked", name))} == {"ann", "bob"}


def test_a_folder_that_lost_its_ledger_does_not_take_edited_files_for_its_own():
    Path("run", LEDGER).unlink()
    Path("run/results.csv").write_text("mine\n")
    assert "exists already" in fails(*RUN)
    assert Path("run/results.csv").read_text() == "mine\n"
