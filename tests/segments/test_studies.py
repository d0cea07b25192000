"""isolated-words and segmented-phones from a recipe, on small synthetic corpora."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest

import htkwrap
from htkwrap.corpus.records import Features, Mark
from htkwrap.corpus.synthetic import PLANTED_VISEMES
from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import write_htk
from htkwrap.formats.tables import read_own_table, write_table
from htkwrap.formats.textgrid import write_textgrid
from tests.segments.cases import trajectories
from tests.studies.in_process import Ledger, grid_of

WORDS = ["A", "C", "D", "=1+1 <b>"]
SEARCH = "segments.search={states: [1, 5], mixtures: [1, 2]}"
SYNTHETIC = {"speakers": 1, "sentences": 90, "vocabulary": 5, "dimensions": 24, "sentence_length": 1, "noise": 0.4}
PHONES = {"study": "segmented-phones", "corpus": {"synthetic": SYNTHETIC}, "folds": {"count": 1, "test": 15}}


@pytest.fixture(scope="module")
def letters(tmp_path_factory):
    """Two speakers say four words five times. The two shape columns are noisier than the others."""
    folder, rows = tmp_path_factory.mktemp("letters"), []
    segments, labels = trajectories(1, 4, 10, (12, 30), 6)
    for number, (frames, label) in enumerate(zip(segments, labels, strict=True)):
        frames[:, :2] += 3 * np.random.RandomState(number).randn(len(frames), 2)
        write_htk(folder / f"{number}.htk", frames, 50)
        rows.append((["ann", "bob"][number // 20], f"u{number % 20:02}", f"{number}.htk", WORDS[label]))
    write_table(folder / "clips.csv", ("speaker", "utterance", "features", "text"), rows)
    corpus = {"table": folder / "clips.csv", "shape_columns": 2}
    return {"study": "isolated-words", "preset": "classic", "corpus": corpus}


def load(recipe, *overrides):
    recipe = htkwrap.load_recipe(recipe, overrides)
    return recipe, htkwrap.read_corpus(recipe)


def run(recipe, corpus, ledger=None):
    """A study's tables, with its jobs run in this process."""
    return (ledger or Ledger()).tables(grid_of(recipe, corpus=corpus))


def changed(corpus, change):
    """The corpus with ``change(speaker's name, utterance)`` for each utterance; None removes it."""
    return replace(corpus, utterances=tuple(filter(None, (change(u.speaker, u) for u in corpus.utterances))))


def correct(rows):
    totals = defaultdict(int)
    for row in rows:
        totals[row["features"], row["level"]] += np.array([int(row["hits"]), int(row["n"])])
    return {condition: hits / n for condition, (hits, n) in totals.items()}


def test_each_study_has_its_own_defaults(letters):
    words, phones = htkwrap.load_recipe(letters), htkwrap.load_recipe({**letters, "study": "segmented-phones"})
    assert (words.model.states, words.model.mixtures, words.folds.leave_out) == (16, 3, "repetition")
    assert (phones.model.states, phones.model.mixtures, phones.decoding.network) == (3, 5, "loop")
    given = htkwrap.load_recipe(letters, ["model.states=3", "folds.count=2"])
    assert (given.model.states, given.model.mixtures, given.folds.leave_out) == (3, 3, None)


def test_isolated_words_end_in_table_1(letters, tmp_path):
    done = htkwrap.run(letters, tmp_path, ["scoring.groups=[[c, d]]", "model.speakers=pooled"], jobs=1)
    trials, folds = (list(read_own_table(tmp_path / name)) for name in ("trials.csv", "folds.csv"))
    assert set(Counter((t["speaker"], t["utterance"], t["features"]) for t in trials).values()) == {2}
    tested = {(f["speaker"], f["fold"], f["utterance"]) for f in folds if f["role"] == "test"}
    assert tested == {(s, str(n // 4 + 1), f"u{n:02}") for s in ("ann", "bob") for n in range(20)}
    assert tested == {(t["speaker"], t["fold"], t["utterance"]) for t in trials}
    assert all(int(t["hits"]) == (t["reference"] == t["answer"]) for t in trials)
    assert {(t["reference"], t["chance"]) for t in trials if "C" in t["reference"]} == {("C", "0.25"), ("C+D", "0.5")}
    scores = correct(trials)
    assert scores == correct(done.results)
    assert scores["shape", "word"] < 0.7 < 0.95 < scores["full", "word"]
    assert f"{scores['shape', 'word']:.1%} from shape only" in done.headline
    assert {row["examples"] for row in read_own_table(tmp_path / "models.csv")} == {"8"}


def test_speakers_apart_train_on_their_own_clips(letters):
    models = run(*load(letters))["models.csv"]
    assert {(row["speaker"], row["examples"], row["mixtures"]) for row in models} == {("ann", 4, 1), ("bob", 4, 1)}


def test_shape_only_never_sees_appearance(letters):
    recipe, corpus = load(letters, "features.deltas=2", "segments.features=shape")
    cut = changed(corpus, lambda _, u: replace(u, features=Features(u.features.frames[:, :2].copy(), 50, 2)))
    assert run(recipe, corpus) == run(recipe, cut)


@pytest.mark.parametrize(("columns", "looks"), [("null", {"full"}), (6, {"shape"})])
def test_features_are_those_that_the_corpus_has(letters, columns, looks):
    assert {row["features"] for row in run(*load(letters, f"corpus.shape_columns={columns}"))["trials.csv"]} == looks


def test_pooled_speakers_keep_the_columns_that_they_share(letters):
    recipe, corpus = load(letters, "model.speakers=pooled")
    recipe = htkwrap.load_recipe(recipe, "corpus.shape_columns=null")

    def widened(speaker, u):
        wider = Features(np.insert(u.features.frames, [2, 6], 9 * u.features.frames[:, :2], axis=1), 50, 3)
        return replace(u, features=wider) if speaker == "bob" else u

    assert run(recipe, changed(corpus, widened)) == run(recipe, corpus)
    unsplit = changed(changed(corpus, widened), lambda _, u: replace(u, features=Features(u.features.frames, 50)))
    with pytest.raises(HtkwrapError, match="ann has 6 features a frame and bob has 8"):
        grid_of(recipe, corpus=unsplit)


@pytest.mark.parametrize("folds", ["{leave_out: speaker}", "{count: 2, test: 4}", "{count: 3, test: partition}"])
def test_pooled_folds_keep_test_clips_out_of_training(letters, folds):
    [experiment] = grid_of(letters, ["model.speakers=pooled", f"folds={folds}", SEARCH]).experiments
    [splits] = experiment.splits.values()
    for fold in splits:
        assert sorted(fold.train + fold.test) == list(range(40))
        assert len({experiment.corpus.utterances[clip].speaker for clip in fold.test}) == (
            1 if "speaker" in folds else 2
        )


@pytest.mark.parametrize("inner", ["null", 3])
def test_a_folds_search_is_blind_to_its_test_clips(letters, inner):
    settings = SEARCH, f"segments.search.inner_folds={inner}", "corpus.speakers=ann", "segments.features=shape"
    recipe, corpus = load(letters, *settings)

    def spoilt(_, u):
        return replace(u, features=replace(u.features, frames=-50 * u.features.frames)) if u.name < "u04" else u

    before, after = run(recipe, corpus), run(recipe, changed(corpus, spoilt))
    assert before["search.csv"][:4] == after["search.csv"][:4]
    assert before["search.csv"][4:] != after["search.csv"][4:]
    for fold in "12345":
        tried = [row for row in before["search.csv"] if row["fold"] == fold]
        [chosen] = [row for row in tried if row["chosen"]]
        assert chosen is max(tried, key=lambda row: row["accuracy"])
        assert {row["n"] for row in tried} == {16}
        assert {row["states"] for row in before["models.csv"] if row["fold"] == fold} == {chosen["states"]}


def test_a_candidates_accuracy_is_that_of_a_study_of_the_training_clips(letters):
    common = "corpus.speakers=ann", "segments.features=shape"
    tried = run(*load(letters, SEARCH, *common))["search.csv"]
    [row] = [row for row in tried if (row["fold"], row["states"], row["mixtures"]) == ("1", 5, 1)]
    recipe, corpus = load(letters, "model={states: 5, mixtures: 1}", *common)
    alone = run(recipe, changed(corpus, lambda _, u: u if u.name >= "u04" else None))
    assert row["accuracy"] == correct(alone["trials.csv"])["shape", "word"]


def test_jobs_are_keyed_by_content(letters):
    ledger = Ledger()
    recipe, corpus = load(letters)
    run(recipe, corpus, ledger)
    assert len(ledger.records) == 20
    renamed = changed(corpus, lambda _, u: replace(u, name=f"take-{u.name}"))
    run(load(letters, "scoring.groups=[[C, D]]")[0], renamed, ledger)
    assert len(ledger.records) == 20

    def one_appearance(speaker, u):
        frames = u.features.frames + np.float32([0, 0, 0, 0, 0, (speaker, u.name) == ("bob", "u00")])
        return replace(u, features=replace(u.features, frames=frames))

    run(recipe, changed(corpus, one_appearance), ledger)
    assert len(ledger.records) == 25


def test_a_word_that_training_lacks_is_scored_and_listed(letters):
    recipe, corpus = load(letters, "corpus.speakers=ann", "segments.features=full")
    tables = run(recipe, changed(corpus, lambda _, u: u if u.words != ("A",) or u.name == "u00" else None))
    assert [(row["n"], row["hits"]) for row in tables["trials.csv"] if row["reference"] == "A"] == [(1, 0)]
    assert [(row["utterance"], "has A" in row["reason"]) for row in tables["left-out.csv"]] == [("u00", True)]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["corpus.shape_columns=null", "segments.features=shape"], "Set corpus.shape_columns"),
        (["corpus.shape_columns=6", "segments.features=full"], "all 6 columns are shape"),
        (["corpus.utterances=[u00, u01]"], "says nothing twice"),
        (["corpus.utterances=[u00, u04]"], "says only A"),
        (["corpus.utterances=[u00, u01, u02]", "folds.test=1"], "no training clip of their fold says"),
        (["scoring.groups=[[C, Z]]"], "no clip says Z"),
        (["segments.search.penalties=[0, -5]"], "segments.search.penalties is for `study: segmented-phones`"),
        (["study=segmented-phones"], "has no time-marked phones. Point corpus.labels"),
        (["study=segmented-phones", "decoding.network=words.slf"], "no word list"),
    ],
)
def test_mistakes_are_explained_before_any_work(letters, tmp_path, overrides, message):
    with pytest.raises(HtkwrapError, match=message):
        htkwrap.run(letters, tmp_path / "run", overrides, jobs=1)
    assert not (tmp_path / "run").exists()


def test_the_plan_says_what_will_be_stretched_and_what_gets_fewer_mixtures(letters):
    recipe, corpus = load(letters, "corpus.speakers=ann")
    short = sum(len(u.features.frames) < 16 for u in corpus.speakers[0].utterances)
    plan = htkwrap.check(recipe)
    assert f"{short} of 20 segments have fewer frames than 16 states" in plan
    assert "4 of 4 models have too few frames for 3 mixtures" in plan
    assert "fewer" not in htkwrap.check(letters, "model={states: 2, mixtures: 2}")


def test_segmented_phones_end_in_table_4(tmp_path):
    """The synthetic phones of one planted viseme are hard to tell apart, and the visemes easy."""
    (tmp_path / "planted.txt").write_text("".join(f"V{n} {' '.join(v)}\n" for n, v in enumerate(PLANTED_VISEMES)))
    overrides = [f"scoring.map={tmp_path / 'planted.txt'}", "segments.search={penalties: [50, -5], inner_folds: 2}"]
    done = htkwrap.run(PHONES, tmp_path / "run", overrides, jobs=1)
    scores = correct(done.results)
    assert 0 < scores["full", "word"] < 0.5 < scores["full", "phone"] < 0.9 < scores["full", "viseme"]
    assert not any("sil" in row["answer"].split() for row in read_own_table(done.folder / "trials.csv"))
    assert {row["penalty"] for row in read_own_table(done.folder / "search.csv") if row["chosen"] == "1"} == {"-5.0"}
    assert "Table 4." in done.report.read_text()


def test_label_files_textgrids_and_unlabelled_silence_agree(tmp_path):
    recipe, corpus = load(PHONES, "segments.features=full", "features.upsample=2")
    for u in corpus.speakers[0].utterances:
        write_htk(tmp_path / f"{u.name}.htk", u.features.frames, u.features.frame_rate)
        lines = (f"{round(m.start_seconds * 1e7)} {round(m.end_seconds * 1e7)} {m.name}\n" for m in u.phone_marks)
        (tmp_path / f"{u.name}.lab").write_text("".join(line for line in lines if "sil" not in line))
        write_textgrid(tmp_path / f"{u.name}.TextGrid", {"phones": u.phone_marks}, u.phone_marks[-1].end_seconds)
    expected = [row for row in run(recipe, corpus)["trials.csv"] if row["level"] == "phone"]
    for suffix in ("lab", "TextGrid"):
        files = {"features": tmp_path / "{utterance}.htk", "labels": tmp_path / f"{{utterance}}.{suffix}"}
        own = {**PHONES, "corpus": {**files, "speaker": corpus.speakers[0].name}}
        assert run(*load(own, "features.upsample=2"))["trials.csv"] == expected


def test_a_test_clips_time_marks_dont_help_to_read_it():
    recipe, corpus = load(PHONES, "segments.features=full", "decoding.network=bigram")
    before = run(recipe, corpus)["trials.csv"]
    tested = {row["utterance"] for row in before}
    wrong = changed(corpus, lambda _, u: replace(u, phone_marks=(Mark("zh", 0, 0.1),)) if u.name in tested else u)
    answers = [
        [r["answer"] for r in rows if r["level"] == "phone"] for rows in (before, run(recipe, wrong)["trials.csv"])
    ]
    assert answers[0] == answers[1]


@pytest.mark.parametrize("study", ["words", "phones"])
def test_both_engines_give_the_same_tables(htk, letters, tmp_path, study):
    words = letters, "corpus.speakers=ann", "segments.features=shape", "model.states=4"
    recipe, corpus = load(*words) if study == "words" else load(PHONES, "segments.features=full")
    assert run(recipe, corpus) == run(recipe.model_copy(update={"engine": "htk"}), corpus, Ledger(tmp_path))


def test_grid_letters_are_read_better_with_appearance(shared_data):
    data = shared_data / "grid-s1"
    corpus = {"features": data / "features/{utterance}.htk", "transcripts": data / "align/{utterance}.align"}
    corpus |= {"cut_words": list("ABCDEF"), "repetitions": 7, "shape_columns": 8}
    scores = correct(run(*load({"study": "isolated-words", "corpus": corpus}))["trials.csv"])
    assert 0.5 < scores["shape", "word"] < scores["full", "word"]


@pytest.mark.parametrize(
    ("study", "folds", "expected"),
    [
        ("segmented-phones", {"count": 5}, (5, "partition", None)),
        ("isolated-words", {"count": 5}, (5, 20, None)),
        ("isolated-words", {}, (10, 20, "repetition")),
    ],
)
def test_a_partial_folds_section_keeps_the_studys_kind_of_folds(study, folds, expected):
    found = htkwrap.load_recipe({"study": study, "corpus": {}, "folds": folds}).folds
    assert (found.count, found.test, found.leave_out) == expected
