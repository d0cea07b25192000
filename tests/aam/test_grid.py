"""Real video: GRID's speaker 1."""

import numpy as np
import pytest

from htkwrap.corpus.listing import list_corpus
from htkwrap.frontends.aam.front_end import AamFrontEnd
from htkwrap.recipe.aam import AamSettings
from tests.aam.reference import lip_errors
from tests.aam.tracked import track
from tests.corpus.reading import load_corpus, recipe_from


@pytest.fixture(scope="module")
def grid(shared_data):
    return shared_data / "grid-s1"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def test_lips_are_where_the_reference_has_them(grid, cache):
    references = sorted((grid / "reference-lips").iterdir())
    _, outcomes = track(
        AamSettings(), cache, grid / "landmarks", [grid / "video" / f"{path.stem}.mp4" for path in references]
    )
    errors = np.concatenate([lip_errors(o.track.points, np.load(p)) for o, p in zip(outcomes, references, strict=True)])
    assert len(errors) == 1500
    assert np.median(errors) <= 0.6
    assert np.mean(errors > 4) < 0.005


def test_the_corpus_works_as_its_makers_distribute_it(grid, cache):
    sources = {"video": "original/{utterance}.mpg", "transcripts": "align/{utterance}.align", "unmatched": "skip"}
    recipe = recipe_from({"corpus": sources | {"landmarks": "landmarks", "dictionary": "dictionary.txt"}}, grid)
    front_end = AamFrontEnd(list_corpus(recipe.corpus, 1), recipe, cache)
    [speaker] = load_corpus(recipe.corpus, 1, front_end).speakers
    lengths = {utterance.name: len(utterance.features.frames) for utterance in speaker.utterances}
    assert lengths == {"bbaf2n": 75, "lrae3s": 74, "lrarzn": 75, "sbbh4p": 75, "sgib8n": 75}
    assert [outcome.verdict.lost for outcome in front_end.outcomes if not outcome.reason] == [0, 0, 12, 12, 0]
    assert [outcome.clip.stem for outcome in front_end.outcomes if outcome.track.damaged.any()] == ["sgib8n"]


def test_corrupt_clips_are_named_with_the_reason(grid, cache):
    clips = [grid / "original" / f"{name}.mpg" for name in ("pbio7a", "srah5s")]
    found, _ = track(AamSettings(), cache, grid / "landmarks", clips)
    assert "damaged from 0.00 s to 2.88 s" in found[clips[0]]
    assert "damaged from 0.68 s to 2.88 s" in found[clips[1]]
