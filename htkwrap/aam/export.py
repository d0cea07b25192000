"""A video corpus's features as HTK files, with each speaker's model and the tracking summary."""

from pathlib import Path

from htkwrap.aam.extraction import Tracker
from htkwrap.aam.model_files import save_aam
from htkwrap.aam.pictures import write_modes
from htkwrap.aam.summary import write_tracking_table, write_worst_frames
from htkwrap.corpus.listing import Listing
from htkwrap.corpus.loading import add_features
from htkwrap.corpus.records import Corpus
from htkwrap.formats.features import write_htk
from htkwrap.formats.tables import read_own_table, write_table
from htkwrap.formats.text import file_name
from htkwrap.recipe.corpus import CorpusSettings

TRACKING_TABLE, FEATURE_TABLE = "tracking.csv", "features.csv"


def export_features(listing: Listing, settings: CorpusSettings, track: Tracker, folder: Path) -> Corpus:
    """Track a listed corpus and write everything to ``folder``. The summary is written even if no clip is usable."""
    try:
        corpus = add_features(listing, settings, track)
    finally:
        write_tracking_summary(folder, track)
    _remove_earlier_features(folder)
    said = [(speaker.name, utterance) for speaker in corpus.speakers for utterance in speaker.utterances]
    paths = [f"features/{file_name(speaker)}/{file_name(utterance.name)}.htk" for speaker, utterance in said]
    extra = list(dict.fromkeys(column for _, utterance in said for column in utterance.columns))
    rows = (
        [speaker, utterance.name, path, " ".join(utterance.words), *(utterance.columns.get(name, "") for name in extra)]
        for (speaker, utterance), path in zip(said, paths, strict=True)
    )
    write_table(folder / FEATURE_TABLE, ["speaker", "utterance", "features", "text", *extra], rows)
    for (_, utterance), path in zip(said, paths, strict=True):
        write_htk(folder / path, utterance.features.frames, utterance.features.frame_rate)
    return corpus


def write_tracking_summary(folder: Path, track: Tracker) -> None:
    """``tracking.csv``, and under ``aam/`` each speaker's model, its modes and the worst frames."""
    if track.outcomes:
        write_tracking_table(folder / TRACKING_TABLE, track.outcomes)
    for speaker, aam in track.aams.items():
        stem = folder / "aam" / file_name(speaker)
        save_aam(Path(f"{stem}.aam"), aam)
        write_modes(Path(f"{stem}.modes.png"), aam)
        write_worst_frames(Path(f"{stem}.worst.png"), [found for found in track.outcomes if found.speaker == speaker])


def _remove_earlier_features(folder: Path) -> None:
    """Else a clip that has become unusable, or left the corpus, would keep features from other settings."""
    if (folder / FEATURE_TABLE).is_file():
        earlier = {folder / row.get("features", "") for row in read_own_table(folder / FEATURE_TABLE)}
        for path in earlier.intersection(folder.glob("features/*/*.htk")):
            path.unlink()
