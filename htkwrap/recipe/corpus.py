"""The ``corpus``, ``features`` and ``folds`` sections."""

from typing import Literal

from pydantic import Field

from htkwrap.recipe.base import RecipePath, Section


class CorpusSettings(Section):
    features: RecipePath | None = None
    """Pattern of the feature files (HTK, .npy, .mat or CSV), with `{utterance}` and perhaps `{speaker}`."""
    video: RecipePath | None = None
    """Pattern of the video clips, in place of `features`."""
    landmarks: RecipePath | None = None
    """Folder of labelled frames for `video`, perhaps with `{speaker}`."""
    table: RecipePath | None = None
    """CSV of speaker, utterance, features (or video), text and any other columns."""
    transcripts: RecipePath | None = None
    """An MLF, a file of "id words" lines, or a pattern with `{utterance}`."""
    labels: RecipePath | None = None
    """Time-marked phones for `segmented-phones`: an MLF, or a pattern of HTK label or TextGrid files."""
    dictionary: tuple[RecipePath, ...] = ()
    """One pronunciation dictionary or several; later ones add words."""
    speaker: str = "speaker"
    """The speaker's name where no pattern has `{speaker}`."""
    speakers: tuple[str, ...] = ()
    """Use only these speakers."""
    frame_rate: float | None = Field(None, gt=0, le=10_000)
    """Frames a second, for formats that carry none."""
    vowels: tuple[str, ...] = ()
    """Phonemes to count as vowels, beyond those that htkwrap knows."""
    consonants: tuple[str, ...] = ()
    """Phonemes to count as consonants, beyond those that htkwrap knows."""


class FeatureSettings(Section):
    upsample: int = Field(1, ge=1, le=16)
    """Multiply the frame rate by this, with cubic interpolation."""
    deltas: int = Field(0, ge=0, le=3)
    """Orders of HTK's regression coefficients to append."""
    normalise: Literal["none", "mean", "mean-variance"] = "none"
    """Remove each utterance's mean, and perhaps divide by its standard deviation."""


class FoldSettings(Section):
    count: int = Field(10, ge=1, le=1000)
    """Number of folds."""
    test: int | Literal["partition"] = 20
    """Test utterances drawn afresh for each fold, or `partition` to test every utterance exactly once."""
    file: RecipePath | None = None
    """CSV of speaker, fold, utterance and role, in place of drawn folds."""
    leave_out: str | None = None
    """A column of `corpus.table`; each of its values is one fold's test set."""
