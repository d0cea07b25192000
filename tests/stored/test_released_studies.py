"""A run of each study, as each released format stored it, is resumed with no work."""

import shutil
from pathlib import Path

import pytest

import htkwrap
from htkwrap.formats.tables import read_own_table
from tests.stored.studies import STUDIES
from tests.stored.work import counting_work


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*-studies.zip")), ids=lambda path: path.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", STUDIES)
def test_a_finished_folder_does_no_job_again_and_keeps_its_tables(stored, name):
    before = {path: list(read_own_table(path)) for path in (stored / name).rglob("*.csv")}
    assert htkwrap.build_report(stored / name).is_file()
    for _ in range(2):
        with counting_work() as work:
            htkwrap.run(STUDIES[name], stored / name, jobs=1)
        assert work.jobs == work.models == []
        assert {path: list(read_own_table(path)) for path in before} == before


@pytest.mark.parametrize("name", ["sweep", "tuned", "lda"])
def test_another_decoding_trains_nothing(stored, name):
    settings = STUDIES[name] | {"decoding": {"penalty": -3}}
    if name == "sweep":  # the clustered maps would follow the decoding
        settings["maps"] = settings["maps"] | {"sizes": []}
    with counting_work() as work:
        again = htkwrap.run(settings, stored / name, jobs=1)
    assert (len(work.jobs), work.models) == (len(again.results), [])
    with counting_work() as work:
        fresh = htkwrap.run(settings, stored / "fresh", jobs=1)
    assert len(work.jobs) == len(work.models) == len(fresh.results)
    assert again.scores.equals(fresh.scores)


@pytest.mark.parametrize("name", STUDIES)
def test_a_folds_model_reads_what_the_run_read(stored, name):
    run = htkwrap.Run(stored / name)
    said = {(u.speaker, u.name): u.features.frames for u in htkwrap.read_corpus(STUDIES[name]).utterances}
    rows = run.scores.query("fold == '1'")
    level = "phone" if name == "phones" else "word"
    rows = rows.query(f"features == 'full' and level == '{level}'" if "level" in rows else "units == 'phonemes'")
    model = run.model(1)
    assert len(rows) >= 4
    assert [" ".join(model.transcribe(said[row.speaker, row.utterance])) for row in rows.itertuples()] == list(
        rows["hypothesis"]
    )
