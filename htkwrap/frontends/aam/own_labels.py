"""The frames that a run labels for itself, kept where the user can correct them."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from htkwrap.errors import HtkwrapError
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.text import file_name, write_text
from htkwrap.formats.video import VideoError
from htkwrap.frontends.aam.labelling import label_videos
from htkwrap.frontends.aam.landmarker import dlib_landmarker
from htkwrap.frontends.cache import clip_digest
from htkwrap.runner.manifest import VIDEO_CACHE

LABELS = "landmarks"
_SOURCES = ".sources"  # the hashes of the clips that the frames came from, written last


def own_folder(cache: Path, speaker: str) -> Path:
    """Where a speaker's frames are kept: in the run folder if ``cache`` is part of one, and otherwise in the cache."""
    depth = len(Path(VIDEO_CACHE).parts)
    return (cache.parents[depth - 1] if cache.match(VIDEO_CACHE) else cache) / LABELS / file_name(speaker)


def label_once(folder: Path, speaker: str, clips: Sequence[Path]) -> None:
    """Label frames of the clips, unless the folder has some already, or the user has changed or added a file there."""
    outputs = Outputs(folder, "labelled frames")
    files = [path for path in folder.glob("*") if not path.name.startswith(".")]
    if files and (not all(map(outputs.is_ours, files)) or _came_from(folder, clips)):
        return
    with TemporaryDirectory(prefix="htkwrap-") as scratch:
        try:
            labelled = label_videos(clips, Path(scratch), dlib_landmarker())
        except HtkwrapError as error:
            raise HtkwrapError(f"Speaker {speaker} has no labelled frames, and none could be made. {error}") from None
        (folder / _SOURCES).unlink(missing_ok=True)
        for path in files:
            outputs.remove(path)
        for path in sorted(Path(scratch).iterdir()):
            with outputs.writing(folder / path.name) as partial:
                shutil.copyfile(path, partial)
    write_text(folder / _SOURCES, json.dumps([clip_digest(clip) for clip in labelled.clips]))


def _came_from(folder: Path, clips: Sequence[Path]) -> bool:
    try:
        sources = set(json.loads((folder / _SOURCES).read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
    for clip in clips:
        with suppress(VideoError):
            if clip_digest(clip) in sources:
                return True
    return False
