"""Whole-word models, and a closed choice among them: section 3 of Hilder, Harvey and Theobald."""

from collections.abc import Sequence

from htkwrap.corpus.records import Corpus, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.recipe.schema import Recipe
from htkwrap.studies.clip_trial import Span
from htkwrap.studies.clips import ClipStudy
from htkwrap.studies.panel import Panel
from htkwrap.viewers.levels import Comparison, make_scorer


class IsolatedWords(ClipStudy):
    """A clip of several words is one phrase."""

    task, units = "closed", "words"

    def __init__(self, recipe: Recipe, corpus: Corpus) -> None:
        if recipe.decoding.network != "loop" or recipe.segments.search.penalties:
            raise HtkwrapError(
                "isolated-words chooses one of equally likely words for each clip. "
                "Remove decoding.network and segments.search.penalties."
            )
        super().__init__(recipe, corpus, "one", recipe.model.word_states or recipe.model.states, [0.0])
        words = {word for labels in self.labels.values() for word in labels}
        self._scorer = make_scorer(recipe.scoring, {}, words, ())
        for panel in self.panels:
            self._check(panel)

    def spans(self, speaker: str, clip: Utterance) -> tuple[Span, ...]:
        if not clip.words:
            raise HtkwrapError(f"Clip {clip.name} of speaker {speaker} has no word. Set corpus.transcripts.")
        return ((" ".join(clip.words), 0, len(clip.features.frames)),)

    def compare(self, panel: Panel, clip: Utterance, answer: Sequence[str]) -> list[Comparison]:
        return self._scorer.closed(" ".join(clip.words), next(iter(answer), None), self.labels[panel])

    def _check(self, panel: Panel) -> None:
        words = [spans[0][0] for spans in panel.spans]
        if len(self.labels[panel]) < 2:
            raise HtkwrapError(
                f"Speaker {panel.name} says only {words[0]}, so there is nothing to choose. Add clips of other words."
            )
        known = 0
        for fold in panel.folds:
            trained = {words[clip] for clip in fold.train}
            known += sum(words[clip] in trained for clip in fold.test)
        if known < (tested := sum(len(fold.test) for fold in panel.folds)) / 2:
            raise HtkwrapError(
                f"Speaker {panel.name}: {tested - known:,} of {tested:,} test clips say something that no training "
                "clip of their fold says. Cut words out of sentences with corpus.cut_words, or change folds."
            )
