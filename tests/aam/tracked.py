"""One speaker's clips through the AAM front end."""

import htkwrap
from htkwrap.corpus.records import Corpus, Utterance
from htkwrap.frontends.aam.front_end import AamFrontEnd


def track(settings, cache, landmarks, clips, workers=None):
    """Each clip's features or the reason why it has none, and the outcomes of tracking."""
    corpus = Corpus(tuple(Utterance("s", clip.stem, clip) for clip in clips), clips="video")
    recipe = htkwrap.load_recipe({"preset": "classic", "corpus": {"video": "{utterance}.mp4", "landmarks": landmarks}})
    front_end = AamFrontEnd(corpus, recipe.model_copy(update={"aam": settings}), cache, workers)
    [found] = front_end.read(corpus.speakers)
    return found, front_end.outcomes
