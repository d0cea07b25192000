"""A run folder that was copied in part, or whose run was stopped, is never taken for a whole one."""

import shutil
from pathlib import Path

import pytest

import htkwrap
from htkwrap.errors import HtkwrapError
from htkwrap.formats.outputs import LEDGER
from htkwrap.formats.tables import read_own_table
from htkwrap.runner.execute import Runner
from tests.safety.commands import fails
from tests.stored.studies import STUDIES
from tests.stored.work import counting_work

DAMAGES = {
    "row's end": lambda path: path.write_bytes(
        b"".join((rows := path.read_bytes().splitlines(True))[: len(rows) // 2])
    ),
    "mid-row": lambda path: path.write_bytes(path.read_bytes()[:-3]),
    "missing": Path.unlink,
}
# No other table tells how many rows these have, and format 1 kept no hashes.
UNCOUNTED = {"merges.csv", "left-out.csv"}


@pytest.fixture(params=["format-1", "format-2"])
def stored(request, tmp_path):
    folder = tmp_path / request.param
    shutil.unpack_archive(Path(__file__).parents[1] / "stored" / f"{request.param}-studies.zip", folder)
    return folder


def tables_of(folder):
    """All but the folds, which a user may edit and no report rests on."""
    return [folder / name for name in htkwrap.Run(folder).manifest["tables"] if name != "folds.csv"]


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["sweep", "tuned", "words"])
def test_each_damaged_table_is_refused_by_name(stored, name, damage):
    folder, whole = stored / name, shutil.copytree(stored / name, stored / "whole")
    for path in tables_of(folder):
        if (stored.name, damage) == ("format-1", "row's end") and path.name in UNCOUNTED:
            continue
        before = path.read_bytes()
        DAMAGES[damage](path)
        assert f"{path}: is not as htkwrap wrote it" in fails("report", folder)
        if name != "words":
            assert f"{path}: is not as htkwrap wrote it" in fails("compare", whole, folder, "--out", stored / "both")
        path.write_bytes(before)


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["sweep", "words"])
def test_a_rerun_mends_the_tables_without_a_job(stored, name, damage):
    before = {path: list(read_own_table(path)) for path in tables_of(stored / name)}
    for path in before:
        DAMAGES[damage](path)
    with counting_work() as work:
        htkwrap.run(STUDIES[name], stored / name, jobs=1)
    assert work.jobs == []
    assert {path: list(read_own_table(path)) for path in before} == before


def test_a_copy_without_the_hidden_ledger_is_still_checked(stored):
    (stored / "sweep" / LEDGER).unlink(missing_ok=True)
    DAMAGES["row's end"](stored / "sweep/utterances.csv")
    assert "utterances.csv: is not as htkwrap wrote it" in fails("report", stored / "sweep")


def test_a_cut_off_model_is_trained_again(stored):
    models = list(stored.glob("lda/htkwrap-state/kept-models/*"))
    for path in models:
        path.write_bytes(path.read_bytes()[:500])
    settings = STUDIES["lda"] | {"decoding": {"penalty": -3}}
    with counting_work() as work:
        again = htkwrap.run(settings, stored / "lda", jobs=1)
    assert len(work.models) == len(models) == 2
    assert again.scores.equals(htkwrap.run(settings, stored / "fresh", jobs=1).scores)


def test_a_cut_off_record_is_named_and_deleting_it_costs_one_job(stored):
    before, record = htkwrap.Run(stored / "lda").results, min(stored.glob("lda/htkwrap-state/records/*"))
    record.write_bytes(record.read_bytes()[:50])
    with pytest.raises(HtkwrapError, match=f"{record.name}: is damaged"):
        htkwrap.run(STUDIES["lda"], stored / "lda", jobs=1)
    record.unlink()
    with counting_work() as work:
        assert htkwrap.run(STUDIES["lda"], stored / "lda", jobs=1).results == before
    assert len(work.jobs) == 1


@pytest.mark.parametrize("change", ["setting", "grammar"])
def test_a_stopped_rerun_leaves_no_earlier_report(stored, change, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    folder, grammar, settings = stored / "lda", stored / "grammar.txt", STUDIES["lda"]
    words = list(htkwrap.read_corpus(settings).utterances[0].words)
    if change == "grammar":
        grammar.write_text(f"( < {' | '.join(words)} > )")
        htkwrap.run(settings := settings | {"decoding": {"network": grammar}}, folder, jobs=1)
        grammar.write_text(f"( {words[0]} )")
    else:
        htkwrap.build_report(folder)
        settings = settings | {"seed": 2}
    assert list(folder.glob("figures/*")) and list(folder.glob("tables/*"))
    monkeypatch.setattr(Runner, "run", stop)
    with pytest.raises(KeyboardInterrupt):
        htkwrap.run(settings, folder, jobs=1)
    assert [
        path for name in ("figures/*", "tables/*", "report.html", "summary.json") for path in folder.glob(name)
    ] == []
    assert (htkwrap.Run(folder).results, htkwrap.status(folder).state) == ([], "stopped")
