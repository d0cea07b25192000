"""Phone models from time-marked labels, read with no word list: section 4 of Hilder, Harvey and Theobald."""

from collections.abc import Sequence
from pathlib import Path

from htkwrap.corpus.phonemes import SILENCE
from htkwrap.corpus.records import Corpus, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.recipe.schema import Recipe
from htkwrap.studies.clip_trial import Span
from htkwrap.studies.clips import ClipStudy
from htkwrap.studies.panel import Panel
from htkwrap.viewers.levels import Comparison, make_scorer

LEAST_SILENCE_FRAMES = 2
"""A shorter silence or gap between labels is no example of silence."""


class SegmentedPhones(ClipStudy):
    task, units = "open", "phonemes"

    def __init__(self, recipe: Recipe, corpus: Corpus) -> None:
        decoding = recipe.decoding
        if isinstance(decoding.network, Path) or decoding.bigram_from == "all":
            raise HtkwrapError(
                "segmented-phones reads with no word list: decoding.network may be loop, or bigram for a phone "
                "bigram of the training clips. Change it, and remove decoding.bigram_from."
            )
        penalties = recipe.segments.search.penalties or [decoding.penalty]
        super().__init__(recipe, corpus, decoding.network, recipe.model.states, penalties)
        phones = {phone for labels in self.labels.values() for phone in labels}
        self._scorer = make_scorer(recipe.scoring, corpus.dictionary, (), phones)

    def spans(self, speaker: str, clip: Utterance) -> tuple[Span, ...]:
        """The phones, and as silence all that lies before, between and after them, labelled or not."""
        rate, spans, end = clip.features.frame_rate, [], 0.0
        for mark in clip.phone_marks:
            if mark.name != SILENCE:
                start = mark.start_seconds * rate
                spans += [(SILENCE, end, start), (mark.name, start, end := mark.end_seconds * rate)]
        if not spans:
            raise HtkwrapError(
                f"Clip {clip.name} of speaker {speaker} has no time-marked phones. Point corpus.labels at HTK label "
                "files, an MLF or TextGrids that have them; `htkwrap align` can make some."
            )
        spans.append((SILENCE, end, len(clip.features.frames)))
        return tuple(span for span in spans if span[0] != SILENCE or round(span[2] - span[1]) >= LEAST_SILENCE_FRAMES)

    def compare(self, panel: Panel, clip: Utterance, answer: Sequence[str]) -> list[Comparison]:
        """A clip whose words are not known has no word level."""
        levels = self._scorer.decoded(clip.words, [mark.name for mark in clip.phone_marks], answer)
        return [level for level in levels if level.reference]

    def size(self, panel: Panel) -> int:
        return len(set(self.labels[panel]) - {SILENCE})
