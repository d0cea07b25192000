import io

import numpy as np
import pytest

import htkwrap
from htkwrap import HtkwrapError
from htkwrap.engines import protocol
from htkwrap.engines.builtin import engine
from htkwrap.formats.tables import read_own_table
from htkwrap.recogniser.recogniser import Recogniser
from htkwrap.recogniser.steps import Projection
from htkwrap.recogniser.stored import TRAINED_FILE
from htkwrap.runner.keys import digest
from tests.recogniser.spoken import BEST, DICTIONARY, GRAMMAR, say, write_corpus
from tests.studies.in_process import Ledger, grid_of

FILES = {
    "words.grammar": GRAMMAR,
    "words.arpa": "\\data\\\nngram 1=6\n\n\\1-grams:\n" + "".join(f"-0.8 {w}\n" for w in DICTIONARY) + "\n\\end\\\n",
    "words.slf": "N=3 L=2\nI=0 W=!NULL\nI=1 W=ma\nI=2 W=coo\nJ=0 S=0 E=1\nJ=1 S=1 E=2\n",
    "mine.txt": "stop: k\nlips: m f\nopen: ae\nclose: iy uw\n",
}


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spoken")
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    return write_corpus(folder)


def recognise(recipe, scratch, settings):
    """The study's one result, its record and its saved models."""
    grid, ledger = grid_of(recipe, settings), Ledger(scratch)
    ledger.run(grid)
    [only] = grid.experiments[0].results
    return only, ledger.records[only.job.key], ledger.saved[only.job.reuse_key]


@pytest.mark.parametrize(
    ("settings", "units", "size"),
    [
        ([], "phonemes", 6),
        (["model.units=word-phonemes", "decoding.network=loop"], "word-phonemes", 14),
        (["model.units=words", "decoding.network=words.arpa"], "words", 6),
        (["model.units=lee", "decoding.network=words.grammar"], "lee", 6),
        (["model.units=mine.txt", f"decoding.grammar={GRAMMAR}"], "mine", 4),
        (["model.units=5"], "clustered", 5),
        (["model.start_from=mine.txt"], "phonemes", 6),
        ([*BEST, "decoding.tune={scales: [1, 5], penalties: [0]}"], "word-phonemes", 14),
    ],
)
def test_units_and_networks_read_alike_on_both_engines(
    recipe, tmp_path, monkeypatch, engine_name, settings, units, size
):
    monkeypatch.chdir(recipe.parent)
    only, record, _ = recognise(recipe, tmp_path, [*settings, f"engine={engine_name}"])
    hits, *errors = np.sum(record["words"], axis=0)
    assert (only.condition.units, only.condition.size) == (units, size)
    assert hits >= 22 and sum(errors) <= 2
    if engine_name == "htk":
        builtin = recognise(recipe, tmp_path, settings)[1]
        assert record["hypotheses"] == builtin["hypotheses"]
        assert record["log_likelihoods"] == pytest.approx(builtin["log_likelihoods"], abs=0.01)


def test_a_lattice_allows_only_its_sentences(recipe, tmp_path, engine_name):
    settings = [f"decoding.network={recipe.parent / 'words.slf'}", f"engine={engine_name}"]
    _, record, _ = recognise(recipe, tmp_path, settings)
    assert set(map(tuple, record["hypotheses"])) == {("MA", "COO")}


@pytest.mark.parametrize("change", ["transcripts", "features"])
def test_nothing_fitted_depends_on_the_test_utterances(tmp_path, monkeypatch, change):
    """The clustered map, the projection, the models, the bigram, and the tuned scale and penalty."""
    settings, decoded = [*BEST, "model.start_from=4", "features.normalise=mean", "decoding.tune={}"], []
    best_paths = Recogniser.best_paths

    def watched(self, batch):
        decoded.append(digest(self.models, self.network, self.scale, self.penalty))
        return best_paths(self, batch)

    monkeypatch.setattr(Recogniser, "best_paths", watched)

    def fitted(name, changed):
        utterances = [say(seed) for seed in range(50)]
        for number in changed:
            words, frames, phones = utterances[number]
            other = (("MA", "MA", "COO"), frames) if change == "transcripts" else (words, 3 * frames[::-1] + 5)
            utterances[number] = *other, phones
        only, record, saved = recognise(write_corpus(tmp_path / name, utterances), tmp_path, settings)
        assert isinstance(TRAINED_FILE.read(io.BytesIO(saved)).steps[-1], Projection)
        return (only.job.reuse_key, saved, decoded[-1]), record

    (plain, record), (other_tests, other_record) = fitted("plain", []), fitted("tests", range(10))
    assert plain == other_tests
    assert record["words"] != other_record["words"]
    assert (record["hypotheses"] == other_record["hypotheses"]) == (change == "transcripts")
    assert all(one != other for one, other in zip(plain, fitted("training", [20])[0], strict=True))


def test_tuning_in_parts_scores_each_part_once_and_changes_no_record(recipe, monkeypatch):
    settings, whole, in_parts, scored = ["decoding.tune={scales: [1, 9], penalties: [0, -50]}"], Ledger(), Ledger(), []
    whole.run(grid_of(recipe, settings))
    score_frames = engine.score_frames
    monkeypatch.setattr(engine, "score_frames", lambda *given: scored.append(given[1].offsets) or score_frames(*given))
    monkeypatch.setattr(protocol, "MOST_SCORES", 400)
    in_parts.run(grid := grid_of(recipe, settings))
    assert in_parts.records == whole.records
    assert len(scored) > 4
    assert sum(len(offsets) - 1 for offsets in scored) == sum(len(j.arguments.test) for j in grid.queue.wanted.values())


def test_a_run_lists_the_tuned_values(recipe, tmp_path):
    run = htkwrap.run(recipe, tmp_path / "run", [*BEST, "decoding.tune={scales: [2], penalties: [-999, -1]}"], jobs=1)
    [row] = read_own_table(run.folder / "tuning.csv")
    assert (float(row["scale"]), float(row["penalty"])) == (2, -1)
    assert run.results[0]["accuracy"] > 0.9 and run.report.is_file()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["decoding.grammar=( ma\n| )"], r"decoding\.grammar, line 2: found '\)'"),
        (["decoding.grammar=( ma dog )"], r"decoding\.grammar: these words have no pronunciation: dog"),
        (["decoding={grammar: '( ma )', network: loop}"], "keep one"),
        (["decoding.network=grammar"], "needs the grammar's text"),
        (["model.silence_mixtures=64"], "raise passes"),
        (["model.silence_mixtures=2", "model.mixture_start=identical"], "needs mixture_start: stepwise"),
    ],
)
def test_check_names_a_wrong_setting(recipe, settings, message):
    with pytest.raises(HtkwrapError, match=message):
        htkwrap.check(recipe, settings)


def test_the_grid_recipe_holds_its_grammar_and_yields_to_another_network(shared_data):
    files = {"video": "video/*.mp4", "transcripts": "align/{utterance}.align", "dictionary": "dictionary.txt"}
    paths = {f"corpus.{key}": shared_data / "grid-s1" / name for key, name in files.items()}
    assert "51 words" in htkwrap.check("grid-best", paths)
    assert htkwrap.load_recipe("grid-best", ["decoding.network=bigram"]).decoding.grammar is None
