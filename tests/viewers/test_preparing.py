import shutil
import sqlite3
from collections import Counter

import pytest

from htkwrap.formats.tables import read_own_table
from htkwrap.formats.video import read_frames, read_sound
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.manifest import read_manifest
from htkwrap.viewers.results import read_results
from tests.viewers.experiment import CVC, LETTERS, OPEN, TRAINED, VCV, clip_in, htkwrap, right, sit, write_recipe


def names(plan, role):
    return {plan.clips[number].utterance for number in plan.numbers(role)}


@pytest.fixture
def own_corpus(tmp_path, corpus):
    return shutil.copytree(corpus, tmp_path / "corpus")


def test_test_clips_are_silent_and_kept_out_of_training(prepare):
    folder = prepare(TRAINED)
    plan = folder.plan()
    assert names(plan, "test") == {"bat1", "sea1", "apa1", "ata1"}
    assert {plan.clips[trial.clip].utterance for trial in plan.order("P1", "training")} == {"bed1", "aba1"}
    assert plan.tasks == {"open": {}, "vcv": {"b": "b", "p": "p", "t": "t"}}
    for clip in plan.clips:
        assert clip_in(folder.stimulus(clip, "full")) == clip.utterance
        assert read_sound(folder.stimulus(clip, "full")) is None
        audible = folder.stimulus(clip, "full", sound=True)
        assert abs(read_sound(audible)).max() > 0.5 if clip.role == "train" else not audible.exists()
    assert {row["utterance"] for row in read_own_table(folder.root / "folds.csv")} == {"bat1", "sea1"}


def test_orders_are_seeded_for_each_participant_and_phase(prepare):
    plan = prepare({**LETTERS, "repetitions": 3, "training": {"sessions": 3, "clips": 2}}).plan()
    assert sorted(plan.clips[number].target for number in plan.numbers("test")) == ["A", "C", "D"]
    reseeded = plan.model_copy(update={"seed": 2})
    orders = [plan.order("P1", "pre"), plan.order("P1", "post"), plan.order("P2", "pre"), reseeded.order("P1", "pre")]
    assert len(set(map(tuple, orders))) == 4 and orders[0] == plan.order("P1", "pre")
    assert all(Counter(trial.clip for trial in order) == dict.fromkeys(plan.numbers("test"), 3) for order in orders)
    training = plan.order("P1", "training")
    assert [trial.part for trial in training] == [1, 1, 2, 2, 3, 3]
    assert Counter(trial.clip for trial in training) == dict.fromkeys(plan.numbers("train"), 2)


def test_a_training_clip_that_shows_part_of_a_test_clip_is_not_used(prepare, own_corpus):
    rows = ["x,a1.mp4,A,0,0.04,test", "y,a1.mp4,C,0.02,0.06,", "z,a1.mp4,C,0.04,0.08,"]
    (own_corpus / "clips.csv").write_text("\n".join(["utterance,video,text,start,end,role", *rows]))
    viewers = {"tasks": [{"task": "closed", "test": {"role": "test"}}], "training": {}}
    assert names(prepare(viewers, clips=own_corpus, scoring={}).plan(), "train") == {"z"}


def test_a_margin_lengthens_the_stimuli_and_keeps_training_further_off(prepare, own_corpus):
    rows = ["x,a1.mp4,A,0,0.02,test", "y,a1.mp4,C,0.04,0.06,", "z,c1.mp4,C,0.04,0.06,"]
    (own_corpus / "clips.csv").write_text("\n".join(["utterance,video,text,start,end,role", *rows]))
    for margin, frames in (0, {"x": 1, "y": 1, "z": 1}), (0.02, {"x": 2, "z": 3}), (5, {"x": 4, "z": 4}):
        viewers = {"tasks": [{"task": "closed", "test": {"role": "test"}}], "training": {}, "margin": margin}
        folder = prepare(viewers, clips=own_corpus, scoring={})
        clips = folder.plan().clips
        assert {clip.utterance: len(list(read_frames(folder.stimulus(clip, "full")))) for clip in clips} == frames
        assert ("viewers.margin lengthens" in prepare.output) == (margin < 5)


def test_a_copy_of_a_test_clip_is_no_training_clip_unless_the_design_is_fixed(prepare, own_corpus):
    original = (own_corpus / "bed1.mp4").read_bytes()
    shutil.copyfile(own_corpus / "bat1.mp4", own_corpus / "bed1.mp4")
    assert names(prepare(TRAINED, clips=own_corpus).plan(), "train") == {"aba1"}
    (own_corpus / "bed1.mp4").write_bytes(original)
    sit(prepare(TRAINED, clips=own_corpus), "P1", "pre", right, trials=1)
    shutil.copyfile(own_corpus / "bat1.mp4", own_corpus / "bed1.mp4")
    assert names(prepare(TRAINED, clips=own_corpus).plan(), "train") == {"aba1", "bed1"}
    assert "copy of a test clip's video: ann/bed1" in prepare.output


@pytest.mark.parametrize("command", ["group", "export"])
@pytest.mark.parametrize("name", ["answers.sqlite", "scoring.json", "groups/test-1/answers.csv"])
def test_no_link_lets_an_output_replace_what_is_stored(prepare, command, name):
    folder = prepare({"tasks": [OPEN]})
    htkwrap("viewers", "group", "--out", folder.run_folder)
    link = folder.root / {"group": "groups/test-1/sheet.html", "export": "exported-answers.csv"}[command]
    link.unlink(missing_ok=True)
    link.symlink_to(folder.root / name)
    before = link.read_bytes()
    assert "is an input" in htkwrap("viewers", command, "--out", folder.run_folder, "--force", fails=True)
    assert (folder.root / name).read_bytes() == before


@pytest.mark.parametrize(
    ("viewers", "message"),
    [
        ({"tasks": [{"task": "vcv"}]}, "is not a VCV word"),
        ({"tasks": [{"task": "open"}, VCV]}, "in both the open and the vcv task"),
        ({"tasks": [{"task": "open", "where": {"kind": "verb"}}]}, "It holds: cvc, letter, vcv, word"),
        ({"tasks": [{"task": "open", "draw": 99}]}, "asks for 99 clips, but has 14"),
        ({"tasks": [{"task": "closed", "choices": ["X", "Y"]}]}, "no clip of any of its choices"),
        ({"tasks": [{**CVC, "labels": {"uw": "oo"}}]}, "labels uw"),
        ({"tasks": [{**CVC, "labels": {"iy": "ae"}}]}, "a different label"),
        ({"tasks": [CVC], "training": {}}, "only 0 clips are not test clips"),
        ({"tasks": [OPEN], "stimuli": ["shape"]}, "corpus.landmarks is not set"),
        ({"tasks": [{**OPEN, "draw": 1}]}, "only one of draw, each and test"),
        ({"tasks": [OPEN, OPEN]}, "each kind only once"),
        (None, "no viewers section"),
    ],
)
def test_a_design_that_cannot_work_is_refused_before_anything_is_written(prepare, viewers, message):
    assert not prepare(viewers, fails=True).run_folder.exists()
    assert message in prepare.output


def test_a_damaged_video_is_left_out_and_another_is_drawn(prepare, own_corpus):
    drawn = min(names(prepare(LETTERS, clips=own_corpus).plan(), "test"))
    (own_corpus / f"{drawn}.mp4").write_bytes(b"")
    folder = prepare(LETTERS, clips=own_corpus)
    assert f"Left out ann/{drawn}: is empty" in prepare.output
    assert len(names(folder.plan(), "test") - {drawn}) == 3
    sit(folder, "P1", "test", right, trials=1)
    assert prepare(LETTERS, clips=own_corpus).plan().left_out[0][1] == drawn


def test_stimuli_follow_the_videos_only_until_there_is_an_answer(prepare, own_corpus):
    folder = prepare({"tasks": [OPEN]}, clips=own_corpus)
    stimulus = folder.stimulus(folder.plan().clips[0], "full")
    shutil.copyfile(own_corpus / "a1.mp4", own_corpus / "bat1.mp4")
    prepare({"tasks": [OPEN]}, clips=own_corpus)
    assert clip_in(stimulus) == "a1"
    sit(folder, "P1", "test", right)
    shutil.copyfile(own_corpus / "d2.mp4", own_corpus / "bat1.mp4")
    prepare({"tasks": [OPEN]}, clips=own_corpus)
    assert clip_in(stimulus) == "a1"


@pytest.mark.parametrize(
    ("viewers", "sections", "message"),
    [
        ({**TRAINED, "repetitions": 2}, {}, "repetitions was 1 and would be 2"),
        ({**TRAINED, "margin": 0.5}, {}, "margin_seconds was 0.0 and would be 0.5"),
        (TRAINED, {"seed": 5}, "seed was 1 and would be 5"),
        ({**TRAINED, "tasks": [VCV, OPEN]}, {}, "tasks was"),
        ({**TRAINED, "tasks": [OPEN, {**VCV, "test": {"role": "train"}}]}, {}, "session_clips was 2"),
    ],
)
def test_once_there_are_answers_the_design_is_fixed(prepare, viewers, sections, message):
    folder = prepare(TRAINED)
    sit(folder, "P1", "pre", right, trials=1)
    before = {path: path.read_bytes() for path in folder.run_folder.rglob("*") if path.is_file()}
    prepare(viewers, fails=True, **sections)
    assert message in prepare.output
    assert before == {path: path.read_bytes() for path in folder.run_folder.rglob("*") if path.is_file()}


def test_a_changed_transcript_cannot_reinterpret_answers(prepare, own_corpus):
    sit(prepare(TRAINED, clips=own_corpus), "P1", "pre", right)
    (own_corpus / "clips.csv").write_text((own_corpus / "clips.csv").read_text().replace("BAT", "PAT"))
    prepare(TRAINED, clips=own_corpus, fails=True)
    assert "first at ann/bat1" in prepare.output


def test_scoring_may_change_and_says_so(prepare, own_corpus):
    folder = prepare({"tasks": [OPEN]}, clips=own_corpus)
    for participant in "P1", "PILOT":
        sit(folder, participant, "test", lambda utterance, _: "Batt!")
    assert read_results(folder).unknown == {"batt": 4}
    with (own_corpus / "dictionary.txt").open("a") as file:
        file.write("BATT b ae t\n")
    results = read_results(prepare({"tasks": [OPEN], "exclude": ["pilot"]}, clips=own_corpus))
    assert "Scoring has changed (dictionary, exclude)" in prepare.output
    assert [(row.reader, row.utterance) for row in results.rows if row.level == "word" and row.hits] == [("P1", "bat1")]
    assert not results.unknown and len(results.answers) == 4


def test_stored_rows_cannot_be_changed_and_outlive_the_plan_file(prepare):
    folder = prepare(LETTERS)
    sit(folder, "P1", "test", right)
    connection = sqlite3.connect(folder.store_file)
    for statement in "DELETE FROM answers", "UPDATE answers SET answer = 'A'":
        with pytest.raises(sqlite3.IntegrityError, match="final"):
            connection.execute(statement)
    connection.close()
    folder.plan_file.unlink()
    assert "P1 (scripted): test 6/6" in htkwrap("viewers", "export", "--out", folder.run_folder)
    assert {row["scripted"] for row in read_own_table(folder.root / "exported-trials.csv")} == {"1"}


@pytest.mark.parametrize(("name", "content"), [("answers.sqlite", "torn" * 99), ("scoring.json", '{"format": 2}')])
def test_a_damaged_or_later_file_is_named_and_kept(prepare, name, content):
    folder = prepare(LETTERS)
    (folder.root / name).write_text(content)
    assert name in htkwrap("report", folder.run_folder, fails=True)
    assert (folder.root / name).read_text() == content


def test_a_machine_run_shares_the_folder_before_or_after(prepare):
    folder = prepare(LETTERS)
    sit(folder, "P1", "test", right)
    with RunFolder.open(folder.run_folder) as run:
        run.write_manifest(study="isolated-words", engine="builtin", recipe={"seed": 1})
        prepare(LETTERS)  # even while it runs
    assert read_manifest(folder.run_folder)["engine"] == "builtin"
    assert len(read_results(folder).answers) == 6


def test_a_folder_of_other_files_is_left_alone(tmp_path, corpus):
    recipe = write_recipe(tmp_path, corpus, LETTERS)
    assert "holds other files" in htkwrap("viewers", "prepare", recipe, "--out", tmp_path, fails=True)
    assert list(tmp_path.iterdir()) == [recipe]
