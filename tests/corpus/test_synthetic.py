import numpy as np
import pytest
from click.testing import CliRunner

from htkwrap.cli import main
from htkwrap.corpus.synthetic import PLANTED_VISEMES, synthesise
from htkwrap.formats.tables import read_own_table
from htkwrap.recipe.corpus import CorpusSettings, SyntheticSettings
from htkwrap.recipe.loading import load_recipe
from tests.corpus.reading import load_corpus

SMALL = {"speakers": 2, "sentences": 6, "vocabulary": 40, "dimensions": 4}


def contents(speaker):
    return [(u.name, u.words, u.features.frames.tolist(), u.features.frame_rate) for u in speaker.utterances]


@pytest.fixture(scope="module")
def default():
    return synthesise(SyntheticSettings(speakers=2))


def test_the_default_size_is_the_papers(default):
    utterances = default.speakers[0].utterances
    assert len(utterances) == 200
    assert np.mean([u.features.frames.shape for u in utterances], axis=0) == pytest.approx([280, 40], rel=0.15)
    assert len({word for u in utterances for word in u.words}) == pytest.approx(820, rel=0.05)
    assert len({phoneme for variants in default.dictionary.values() for said in variants for phoneme in said}) == 45
    assert {len(variants) for variants in default.dictionary.values()} == {1, 2}


def test_marks_cover_the_frames_and_spell_the_words(default):
    for utterance in default.speakers[1].utterances[:20]:
        assert utterance.phone_marks[-1].end_seconds * 60 == pytest.approx(len(utterance.features.frames))
        for word in utterance.word_marks:
            said = (p.name for p in utterance.phone_marks if word.start_seconds <= p.start_seconds < word.end_seconds)
            assert tuple(said) in default.dictionary[word.name]


def test_a_phonemes_nearest_neighbour_is_in_its_planted_viseme(default):
    viseme_of = {phoneme: viseme for viseme in PLANTED_VISEMES for phoneme in viseme}
    frames = {phoneme: [] for phoneme in [*viseme_of, "sil"]}
    for utterance in default.speakers[0].utterances:
        for mark in utterance.phone_marks:
            frames[mark.name].extend(
                utterance.features.frames[round(mark.start_seconds * 60) : round(mark.end_seconds * 60)]
            )
    means = np.array([np.mean(frames[phoneme], axis=0) for phoneme in viseme_of]) / np.std(frames["sil"], axis=0)
    nearest = np.argsort(np.linalg.norm(means[:, None] - means, axis=2))[:, 1]
    visemes = list(viseme_of.values())
    assert np.mean([visemes[other] == own for other, own in zip(nearest, visemes, strict=True)]) > 0.9


def test_a_speaker_depends_on_the_seed_but_not_on_the_others():
    def first(seed, /, **changes):
        return contents(load_corpus(CorpusSettings(synthetic=SMALL | changes), seed).speakers[0])

    assert first(1) == first(1, speakers=3) == first(2, seed=1) != first(2)


def test_written_files_are_the_same_corpus_and_still_synthetic(tmp_path):
    command = ["synth", str(tmp_path), *(f"--{key}={value}" for key, value in SMALL.items())]
    assert CliRunner().invoke(main, command).exit_code == 0
    made, loaded = synthesise(SyntheticSettings(**SMALL)), load_corpus(load_recipe(tmp_path / "recipe.yaml").corpus, 1)
    assert list(map(contents, loaded.speakers)) == list(map(contents, made.speakers))
    assert (loaded.dictionary, loaded.vowels, loaded.synthetic) == (made.dictionary, made.vowels, True)
    own = CorpusSettings(features=tmp_path / "s02/{utterance}.htk", labels=tmp_path / "s02/phones.mlf")
    assert load_corpus(own, 1, needs_dictionary=False).synthetic
    assert len(list(read_own_table(tmp_path / "planted-visemes.csv"))) == 45
    again = CliRunner().invoke(main, command)
    assert (again.exit_code, "not an empty folder" in again.output) == (1, True)


@pytest.mark.parametrize(
    ("option", "message"), [("--speakers=0", "speakers is 0"), ("--sentences=100000", "the limit is")]
)
def test_an_impossible_size_is_refused(tmp_path, option, message):
    result = CliRunner().invoke(main, ["synth", str(tmp_path / "new"), option])
    assert (result.exit_code, message in result.output, (tmp_path / "new").exists()) == (1, True, False)
