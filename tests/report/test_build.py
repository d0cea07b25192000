import csv
import json
import shutil
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from htkwrap import Run
from htkwrap.cli import main
from htkwrap.formats.tables import read_own_table
from htkwrap.report.build import build_report
from tests.report.reading import table, text
from tests.report.simulate import HOSTILE, small, speakers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def test_every_figure_and_table_is_written_in_every_format(planted_run):
    figures = (
        "confusions-ann confusions-bob effects figure-2-speakers figure-2-speakers-accuracy figure-3-mean likelihood"
    )
    expected = {f"{name}.{suffix}" for name in figures.split() for suffix in ("svg", "pdf", "png")}
    assert {path.name for path in (planted_run / "figures").iterdir()} == expected
    tables = {suffix: {path.stem for path in planted_run.glob(f"tables/*.{suffix}")} for suffix in ("csv", "tex")}
    assert tables["csv"] == tables["tex"] >= {"table-1-map-ann", "table-2-merges", "table-3-phonemes", "best-sizes"}
    assert all(b"/Type3" not in path.read_bytes() for path in planted_run.glob("figures/*.pdf"))
    assert all("Synthetic data" in path.read_text() for path in planted_run.glob("figures/*.svg"))


def test_tables_agree_with_the_utterances(planted_run):
    def correctness(speaker, units, size):
        rows = read_own_table(planted_run / "utterances.csv")
        rows = [row for row in rows if (row["speaker"], row["units"], row["size"]) == (speaker, units, size)]
        return sum(int(row["hits"]) for row in rows) / sum(int(row["n"]) for row in rows)

    ann, bob = (correctness(speaker, "phonemes", "8") for speaker in ("ann", "bob"))
    found = [float(row["correctness"]) for row in table(planted_run, "table-3-phonemes")]
    assert found == pytest.approx([ann, bob, (ann + bob) / 2], abs=1e-6)
    borrowed = table(planted_run, "speakers-maps")[0]
    expected = [correctness("ann", units, "4") for units in ("clustered", "map of bob", "map of all speakers")]
    assert [float(borrowed[key]) for key in ("own", "others", "pooled")] == pytest.approx(expected, abs=1e-6)
    assert "map of" not in (planted_run / "figures" / "figure-2-speakers.svg").read_text()


def test_the_planted_merge_is_named_and_marked(planted_run):
    [found] = [row for row in table(planted_run, "table-2-merges") if row["significant"] == "yes"]
    assert (found["speaker"], found["sizes"], found["error_bars_apart"]) == ("ann", "6 → 5", "yes")
    merge = next(row for row in read_own_table(planted_run / "merges.csv") if row["size"] == "5")
    made = found["merge"].split(" → ")[1].replace("/", "").split()
    assert made == sorted(merge["left"].split() + merge["right"].split())
    assert "Merge improves: corrected test" in (planted_run / "figures" / "figure-2-speakers.svg").read_text()
    assert [row["beats_phonemes"] for row in table(planted_run, "best-sizes")[:2]] == ["yes", "no"]
    assert "beats phonemes significantly for 1 of 2 speakers (ann)" in Run(planted_run).headline


@pytest.mark.parametrize(
    "said", ["mixture_start: identical", "maps.from: pooled", "bigram_from: all", "secondary copies"]
)
def test_cautions_appear_only_where_they_apply(planted_run, hostile_run, said):
    assert said in text(planted_run)
    assert said not in text(hostile_run)


def test_names_stay_text_in_figures_and_spreadsheets(hostile_run):
    assert [path.name for path in hostile_run.parent.iterdir()] == ["my run"]
    drawn = {
        each.strip()
        for each in ElementTree.parse(hostile_run / "figures" / "figure-2-speakers.svg").getroot().itertext()
    }
    assert set(HOSTILE[3:6]) <= drawn
    for path in hostile_run.glob("tables/*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@"))]
    assert [row["speaker"] for row in table(hostile_run, "table-3-phonemes")[:2]] == list(HOSTILE[:4:3])


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"speakers": speakers(3), "done": 0.45}, "Unfinished run: it was stopped, with 43 of 96 jobs done"),
        ({"done": 0}, "No job has ended"),
        ({"folds": 1, "tested": 1, "sizes": (3, 6)}, "does not beat phonemes significantly."),
        ({"sizes": ()}, "Phoneme models got"),
        ({"sizes": (2, 3), "truth": lambda *_: 0, "by_fold": True}, "Phoneme models got 0.0% of words right"),
        ({"sizes": (4,), "speakers": speakers(2), "recipe": {"study": "recognition"}}, "Word accuracy is"),
    ],
    ids=["unfinished", "nothing done", "one utterance", "phonemes alone", "nothing right", "recognition"],
)
def test_odd_runs_are_reported(tmp_path, changes, expected):
    result = CliRunner().invoke(main, ["report", str(small(**changes).write(tmp_path))], catch_exceptions=False)
    assert result.exit_code == 0
    assert result.output.startswith("Synthetic data")
    assert expected in result.output
    assert not {"nan", "nan%"} & set(text(tmp_path).replace(">", " ").replace("<", " ").split())


def test_rebuilding_repeats_itself_and_removes_only_its_own_stale_files(tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    build_report(small(sizes=()).write(tmp_path))
    first = contents()
    build_report(tmp_path)
    assert contents() == first
    (tmp_path / "figures" / "mine.svg").write_text("mine")
    for name in "utterances.csv", "results.csv":
        (tmp_path / name).unlink()
    build_report(tmp_path)
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.svg"]


def edit_manifest(**changes):
    def edit(folder):
        path = folder / "manifest.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (shutil.rmtree, "there is no such folder"),
        (lambda folder: (folder / "manifest.json").unlink(), "is not a run folder"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "line 1: is not JSON"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "is not the manifest of a run"),
        (edit_manifest(format=3), "has format 3, and this htkwrap reads up to 2"),
        (edit_manifest(study="other"), "'other'"),
        (lambda folder: (folder / "utterances.csv").write_text("speaker\ns1\n"), "utterances.csv: is not as htkwrap"),
        (lambda folder: (folder / "transcripts.csv").unlink(), "transcripts.csv"),
    ],
)
def test_a_folder_that_is_no_run_gets_a_message(tmp_path, damage, expected):
    damage(small(sizes=()).write(tmp_path / "run"))
    result = CliRunner().invoke(main, ["report", str(tmp_path / "run")], catch_exceptions=False)
    assert result.exit_code == 1
    assert expected in result.output
    assert not list(tmp_path.rglob("report.html"))


def test_failed_jobs_are_listed(tmp_path):
    failures = [{"job": f"s1 fold {fold}", "message": "HERest was killed"} for fold in (1, 2)]
    edit_manifest(state="failed", failures=failures)(small(done=0).write(tmp_path))
    build_report(tmp_path)
    [row] = table(tmp_path, "failures")
    assert (row["first_job"], row["jobs"], row["message"]) == ("s1 fold 1", "2", "HERest was killed")
