"""The ``corpus``, ``features`` and ``folds`` sections."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from htkwrap.recipe.base import RecipePath, Section

REPETITION = "repetition"
MAX_SYNTHETIC_VALUES = 2_000_000_000
_SOURCES = ("features", "video", "crops", "table", "synthetic")
_NOT_SYNTHETIC = ("transcripts", "labels", "dictionary", "landmarks", "audio")


class SyntheticSettings(Section):
    speakers: int = Field(12, ge=1, le=1000)
    """Number of speakers."""
    sentences: int = Field(200, ge=1, le=100_000)
    """Sentences for each speaker."""
    vocabulary: int = Field(1000, ge=2, le=100_000)
    """Words to make sentences from."""
    dimensions: int = Field(40, ge=1, le=1000)
    """Features in each frame."""
    sentence_length: float = Field(8.5, ge=1, le=1000)
    """The mean number of words in a sentence. A word takes about 28 frames. 1 gives isolated words."""
    noise: float = Field(1.0, ge=0.01, le=100)
    """Scales the noise. Less makes recognition easier."""
    seed: int | None = Field(None, ge=0)
    """Seeds the corpus, in place of the recipe's seed."""

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        values = self.speakers * self.sentences * (28 * self.sentence_length + 45) * self.dimensions
        if values > MAX_SYNTHETIC_VALUES:
            raise ValueError(f"would hold about {values:,.0f} numbers; the limit is {MAX_SYNTHETIC_VALUES:,}")
        return self


class CorpusSettings(Section):
    replaces: ClassVar[Mapping[str, tuple[str, ...]]] = {
        **dict.fromkeys(_SOURCES, _SOURCES),
        "synthetic": _SOURCES + _NOT_SYNTHETIC,
    }

    features: RecipePath | None = None
    """Pattern of feature files (HTK, NumPy, MATLAB or CSV), with `{utterance}`, perhaps `{speaker}` or `{word}`."""
    video: RecipePath | None = None
    """Pattern of the video clips, in place of `features`."""
    crops: RecipePath | None = None
    """Pattern of pictures of the mouth, in place of `features`: videos, arrays, or folders of numbered frames."""
    audio: RecipePath | None = None
    """Pattern of sound files, alone or beside the other clips. Without it, sound comes from the videos."""
    landmarks: RecipePath | None = None
    """Folder of labelled frames for `video`, perhaps with `{speaker}`."""
    table: RecipePath | None = None
    """A [CSV file](your-data.md#tables) that gives each utterance's clip and text, in place of the patterns."""
    synthetic: SyntheticSettings | None = None
    """Generate a synthetic corpus in memory, in place of any files."""
    transcripts: RecipePath | None = None
    """An MLF, "id words", trn or CTM lines, or a pattern with `{utterance}` (.lab, .txt, .align or TextGrid)."""
    labels: RecipePath | None = None
    """Time-marked phones for `segmented-phones`: an MLF, or a pattern of HTK label or TextGrid files."""
    dictionary: tuple[RecipePath, ...] = ()
    """One pronunciation dictionary or several; later ones add words and pronunciations."""
    speaker: str = Field("speaker", min_length=1)
    """The speaker's name where no pattern has `{speaker}`."""
    speakers: tuple[str, ...] = ()
    """Use only these speakers."""
    utterances: tuple[str, ...] = ()
    """Use only these utterances. `*` stands for any characters."""
    unmatched: Literal["error", "skip"] = "error"
    """What to do with clips that have no transcript and transcripts that have no clip. Skipped ones are listed."""
    cut_words: tuple[str, ...] = ()
    """Cut these words out of the clips by their timed transcripts: each occurrence becomes an utterance."""
    repetitions: int | None = Field(None, ge=2, le=1000)
    """Deal each speaker's examples of each transcript into this many seeded groups, as the column `repetition`."""
    frame_rate: float | None = Field(None, gt=0, le=10_000)
    """Frames a second, for formats that carry none. Tables with time stamps are resampled to it."""
    shape_columns: int | None = Field(None, ge=0)
    """How many of the feature files' first columns describe shape; the others describe appearance. It may be 0."""
    vowels: tuple[str, ...] = ()
    """Phonemes to count as vowels, beyond those that htkwrap knows. They keep their case and stress marks."""
    consonants: tuple[str, ...] = ()
    """Phonemes to count as consonants, beyond those that htkwrap knows."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        given = [key for key in _SOURCES if getattr(self, key) is not None]
        if self.synthetic:
            given += [key for key in _NOT_SYNTHETIC if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} can't be used together; keep one")
        if both := sorted(set(self.vowels) & set(self.consonants)):
            raise ValueError(f"{', '.join(both)} can't be in both vowels and consonants")
        return self


class FeatureSettings(Section):
    first_columns: int | None = Field(None, ge=1)
    """Use only this many of the first columns."""
    upsample: int = Field(1, ge=1, le=16)
    """Multiply the frame rate by this, with a cubic spline."""
    deltas: int = Field(0, ge=0, le=3)
    """Orders of HTK's regression coefficients to append."""
    normalise: Literal["none", "mean", "mean-half-variance", "mean-variance"] = "none"
    """Remove each utterance's mean, and perhaps divide by its standard deviation, or by the root of that."""
    reduce: int | None = Field(None, ge=1, le=4096)
    """Keep this many principal components of the training frames, before any deltas. Narrower features stay whole."""

    def width(self, columns: int) -> int:
        """What is left of this many columns, before any deltas."""
        return min(columns, self.first_columns or columns, self.reduce or columns)


class FoldSettings(Section):
    replaces: ClassVar[Mapping[str, tuple[str, ...]]] = dict.fromkeys(
        ("count", "test", "file", "leave_out"), ("file", "leave_out")
    )

    count: int = Field(10, ge=1, le=1000)
    """Number of folds."""
    test: Annotated[int, Field(ge=1)] | Literal["partition"] = 20
    """Test utterances drawn afresh for each fold, or `partition` to test every utterance exactly once."""
    file: RecipePath | None = None
    """CSV of speaker, fold, utterance and role, or a list of test clips or speakers, in place of drawn folds."""
    leave_out: str | None = None
    """`speaker`, `repetition` or a column of `corpus.table`. Each of its values is one fold's test set."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.file and self.leave_out:
            raise ValueError("file and leave_out can't be used together; keep one")
        return self
