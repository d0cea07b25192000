"""Pooled, unseen and new speakers. Each synthetic speaker shows the same phonemes through a linear map of their own."""

import numpy as np
import pytest
from click.testing import CliRunner

import htkwrap
from htkwrap.cli import main
from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import write_htk
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.ragged import Ragged
from htkwrap.recogniser.adaptation import Target
from tests.recogniser.spoken import DICTIONARY, RATE, say, write_corpus
from tests.studies.in_process import Ledger, grid_of

WORDS = list(DICTIONARY)
SMALL = {"preset": "classic", "corpus": {}, "folds": {"leave_out": "speaker"}}


def clips(speaker, count=24, strength=0.6, isolated=False):
    random = np.random.default_rng(speaker)
    matrix, offset = np.eye(6) + random.normal(0, strength / 2, (6, 6)), random.normal(0, 4 * strength, 6)
    said = (say(100 * speaker + n, words=[WORDS[n % 6]] if isolated else None) for n in range(count))
    return [(words, (frames + random.normal(0, 1, frames.shape)) @ matrix + offset) for words, frames, _ in said]


def tables(study, by_speaker, *overrides, engine="builtin", scratch=None):
    words, frames = zip(*(clip for own in by_speaker for clip in own), strict=True)
    speakers = [f"s{number}" for number, own in enumerate(by_speaker) for _ in own]
    corpus = htkwrap.make_corpus(list(frames), list(words), DICTIONARY, frame_rate=RATE, speakers=speakers)
    model = {"states": 5} if study == "isolated-words" else {"passes": 5, "align_after": 4}
    recipe = SMALL | {"study": study, "engine": engine, "model": model | {"mixtures": 1, "variance_floor": 0.1}}
    return Ledger(*[scratch] * bool(scratch)).tables(grid_of(recipe, overrides, corpus))


def accuracy(rows):
    return sum(row["hits"] - row["insertions"] for row in rows) / sum(row["n"] for row in rows)


def test_a_transform_undoes_a_linear_map_and_a_few_frames_change_little():
    random = np.random.default_rng(0)
    models = flat_start(list("abcdefgh"), 1, 1, np.zeros(3), np.ones(3), 0.01)
    models.means[:] = random.normal(0, 3, models.means.shape)
    states = random.integers(0, 8, 20_000)
    true = random.normal(models.means[states, 0])
    shown = (true @ (np.eye(3) + random.normal(0, 0.3, (3, 3))) + 2).astype(np.float32)
    target = Target.of(models, Lexicon(Ragged.of([[0]]), np.arange(2)), states)
    assert np.abs(target.transform(shown, states)(Ragged.of([shown], np.float32)).values - true).mean() < 0.1
    assert np.abs(target.transform(true[:2], states[:2]).matrices[0] - np.eye(3)).max() < 0.2


@pytest.mark.parametrize("study", ["recognition", "isolated-words"])
def test_unsupervised_adaptation_helps_unseen_speakers_and_keeps_the_plain_score(study, engine_name, tmp_path):
    speakers = [clips(n, isolated=study != "recognition") for n in range(4)]
    found = tables(study, speakers, "model.adapt=unsupervised", engine=engine_name, scratch=tmp_path)
    assert accuracy(found["results.csv"]) > accuracy(found["unadapted.csv"]) + 0.1
    assert [row["speaker"] for row in found["results.csv"]] == ["s0", "s1", "s2", "s3"]
    assert found["unadapted.csv"] == tables(study, speakers, engine=engine_name, scratch=tmp_path / "a")["results.csv"]


def read_for_s0(speakers, *overrides):
    return [
        row["hypothesis"]
        for row in tables("recognition", speakers, *overrides)["utterances.csv"]
        if row["speaker"] == "s0"
    ]


def test_adaptation_never_reads_the_test_transcripts():
    first, *others = (clips(n) for n in range(3))
    shuffled = [(first[row - 1][0], frames) for row, (_, frames) in enumerate(first)]
    adapted = (read_for_s0([own, *others], "model.adapt=unsupervised") for own in (first, shuffled))
    assert next(adapted) == next(adapted)


def test_by_default_a_clip_is_read_without_its_speakers_other_clips():
    first, *others = (clips(n) for n in range(3))
    changed = first[:8] + [(words, 3 * frames + 5) for words, frames in first[8:]]
    plain, other = (read_for_s0([own, *others], "preset=auto")[:8] for own in (first, changed))
    assert plain == other


def test_adaptive_training_helps_pooled_speakers_who_are_seen():
    speakers, pooled = [clips(n, strength=1) for n in range(4)], ["model.speakers=pooled", "folds={count: 1, test: 8}"]
    plain, adaptive = (
        accuracy(tables("recognition", speakers, *pooled, f"model.adaptive_training={value}")["results.csv"])
        for value in ("false", "true")
    )
    assert adaptive > plain + 0.1


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    htkwrap.train(write_corpus(folder), folder / "old.model")
    return folder / "old.model"


def new_speaker(folder, said):
    for number, (_, frames) in enumerate(said):
        write_htk(folder / f"n{number:02}.htk", frames, RATE)
    lines = "".join(f"n{number:02} {' '.join(words).lower()}\n" for number, (words, _) in enumerate(said))
    (folder / "text").write_text(lines, encoding="utf-8")
    (folder / "new.yaml").write_text("corpus: {features: '{utterance}.htk', transcripts: text}")
    return folder / "new.yaml"


def score(model, said):
    return htkwrap.score([words for words, _ in said], htkwrap.load_model(model).decode([f for _, f in said])).accuracy


@pytest.mark.parametrize("face", ["another", "the same"])
def test_a_saved_model_adapts_to_a_new_face_and_loses_nothing_on_the_old_one(old, tmp_path, face):
    said = [
        (words, -2 * frames[:, ::-1] if face == "another" else frames) for words, frames, _ in map(say, range(100, 130))
    ]
    recipe = new_speaker(tmp_path, [*said[:10], (["MA", "UNHEARD"], said[10][1])])
    result = CliRunner().invoke(main, ["train", str(recipe), "--from", str(old), "-o", str(tmp_path / "new.model")])
    assert "from 10 utterances" in result.stdout and "n10: the model doesn't know unheard" in result.stderr
    assert score(tmp_path / "new.model", said[11:]) > 0.9
    assert score(old, said[11:]) < 0.3 if face == "another" else score(old, said[11:]) == 1


def test_adapting_names_what_is_wrong_and_keeps_the_old_model(old, tmp_path):
    recipe, before = new_speaker(tmp_path, clips(1, 3)), old.read_bytes()
    with pytest.raises(HtkwrapError, match="takes 2 clips or more"):
        htkwrap.train(recipe, tmp_path / "new.model", ["corpus.utterances=[n00]"], adapt_from=old)
    with pytest.raises(HtkwrapError, match=r"old\.model"):
        htkwrap.train(recipe, old, adapt_from=old, force=True)
    with pytest.raises(HtkwrapError, match="has 4 features a frame, but the model was trained on 6"):
        htkwrap.train(new_speaker(tmp_path, [(w, f[:, :4]) for w, f in clips(1, 3)]), tmp_path / "a", adapt_from=old)
    assert old.read_bytes() == before
