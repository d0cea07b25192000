"""Model-labelled frames: a landmarker marks a sample of a speaker's video, and varied frames are kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby, islice
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from htkwrap.errors import HtkwrapError
from htkwrap.formats.frame_folders import is_frame_folder
from htkwrap.formats.landmarks import LabelledFrame, format_pts, labelled_files, read_points
from htkwrap.formats.text import replacing, write_text
from htkwrap.formats.video import VIDEO_SUFFIXES, Frame, VideoError, read_frames
from htkwrap.frontends.aam.arrays import Floats, Shape
from htkwrap.frontends.aam.building import MIN_FRAMES, most_varied, without_pose
from htkwrap.frontends.aam.kernels import pose
from htkwrap.frontends.aam.landmarker import POINTS, Landmarker
from htkwrap.frontends.aam.meshing import mesh_over
from htkwrap.frontends.aam.model import Mesh, to_pairs
from htkwrap.frontends.aam.pictures import face_tile, write_sheet
from htkwrap.frontends.aam.talker import SEVERAL_FACES, talker

FRAMES = 30
SAMPLED_CLIPS, SAMPLED_FRAMES = 40, 600
SEARCHES = 4  # the most times that a clip's whole picture is searched for faces, which is slow
HOPELESS_CLIPS = 10  # if this many in a row have no face, and none has had one, the rest are not tried
ODDITY = 3.0  # a frame whose texture fits this many times worse than the median is damaged or mislabelled

_NO_FACE = "no face was found in it"


class TooFewFaces(HtkwrapError):
    """The clips don't give enough labelled frames for an AAM."""


@dataclass(frozen=True)
class Labelled:
    """The landmark files written, a sheet that shows them, and a line for each clip that gave none.

    ``clips`` are those that the frames came from.
    """

    files: list[Path]
    overview: Path
    faults: list[str]
    clips: list[Path]


@dataclass(frozen=True, eq=False)
class _Candidate:
    clip: Path
    index: int
    points: Shape
    shape: Shape
    texture: Floats

    @property
    def name(self) -> str:
        return f"{self.clip.stem.lstrip('.')}_{self.index:03}"


def find_videos(paths: Sequence[Path]) -> list[Path]:
    """The files given, and the clips directly inside the folders given. A folder of numbered frames is a clip."""
    clips = []
    for path in paths:
        if not path.exists():
            raise HtkwrapError(f"{path}: doesn't exist. Give one speaker's clips, or their folder.")
        found = [path]
        if not (path.is_file() or is_frame_folder(path)):
            found = [inside for inside in path.iterdir() if inside.suffix.lower() in VIDEO_SUFFIXES]
            found = found or list(filter(is_frame_folder, path.iterdir()))
        if not found:
            raise HtkwrapError(f"{path}: holds no video files. Give the folder of one speaker's clips.")
        clips += [clip for clip in found if not clip.name.startswith("._")]
    return sorted(set(clips))


def label_videos(
    clips: Sequence[Path], folder: Path, landmarker: Landmarker, count: int = FRAMES, add: bool = False
) -> Labelled:
    """Write up to ``count`` frames with ``.pts`` files, never over a file."""
    if folder.is_file():
        raise HtkwrapError(f"{folder}: is a file. Give a folder for the labelled frames.")
    taken = {path.stem for path in folder.glob("*")}
    if taken and not add:
        raise HtkwrapError(f"{folder}: is not empty. Give a new folder, or --add to put more frames beside its files.")
    if any(folder.glob("*.pts")) or any(folder.glob("*.ljson")):
        first = labelled_files(folder)[0][0]
        if len(read_points(first)) != POINTS:
            raise HtkwrapError(f"{first}: doesn't have htkwrap's {POINTS} points. Give a new folder.")
    candidates, faults = _survey(clips, landmarker)
    chosen = _choose(candidates, faults, count, taken)
    written, tiles = [], []
    for candidate, frame in _with_frames(chosen):
        with replacing(folder / f"{candidate.name}.png") as partial:
            Image.fromarray(frame.rgb()).save(partial)
        written.append(folder / f"{candidate.name}.pts")
        write_text(written[-1], format_pts(to_pairs(candidate.points)))
        tiles.append(face_tile(frame.rgb(), candidate.points, candidate.name))
    sheets = (folder / f"overview{f'-{number}' if number > 1 else ''}.png" for number in range(1, len(taken) + 2))
    overview = next(sheet for sheet in sheets if sheet.stem not in taken)
    write_sheet(overview, tiles)
    return Labelled(written, overview, [*map(str, faults)], list(dict.fromkeys(each.clip for each in chosen)))


def labelled_frames(clip: Path, landmarker: Landmarker) -> list[LabelledFrame]:
    """Label varied frames of one clip, without writing them."""
    candidates, faults = _survey([clip], landmarker)
    if faults and faults[0].reason == SEVERAL_FACES:
        raise faults[0]
    chosen = _with_frames(_choose(candidates, faults, FRAMES, set()))
    return [LabelledFrame(clip, frame.grey(), to_pairs(candidate.points)) for candidate, frame in chosen]


def _choose(candidates: list[_Candidate], faults: list[VideoError], count: int, taken: set[str]) -> list[_Candidate]:
    candidates = list({c.name: c for c in _ordinary(candidates) if c.name not in taken}.values())
    if len(candidates) < (1 if taken else MIN_FRAMES):
        found = f"A talking face was found in {len(candidates)} new frames, too few for an AAM."
        remedy = (
            "Give clips that show one whole face from the front, at least 40 pixels wide. "
            "Pictures of the mouth alone go in corpus.crops."
        )
        raise TooFewFaces("\n".join([f"{found} {remedy}", *map(str, faults[:10])]))
    return [candidates[index] for index in sorted(most_varied(_descriptions(candidates), count))]


def _with_frames(chosen: Sequence[_Candidate]) -> Iterator[tuple[_Candidate, Frame]]:
    for clip, group in groupby(chosen, lambda candidate: candidate.clip):
        wanted = {candidate.index: candidate for candidate in group}
        for index, frame in enumerate(islice(read_frames(clip), max(wanted) + 1)):
            if index in wanted:
                yield wanted[index], frame


def _survey(clips: Sequence[Path], landmarker: Landmarker) -> tuple[list[_Candidate], list[VideoError]]:
    """Landmark the talker in evenly spread frames of evenly spread clips."""
    sample = [clips[index] for index in np.unique(np.linspace(0, len(clips) - 1, SAMPLED_CLIPS).astype(int))]
    candidates: list[_Candidate] = []
    faults: list[VideoError] = []
    reference = None
    for clip in tqdm(sample, "Landmarking", unit="clip", disable=None, delay=1):
        try:
            found = _talking_face(clip, landmarker, SAMPLED_FRAMES / len(sample))
        except VideoError as error:
            faults.append(error)
            if not candidates and sum(fault.reason == _NO_FACE for fault in faults) == HOPELESS_CLIPS:
                break
            continue
        for index, frame in enumerate(islice(read_frames(clip), max(found) + 1)):
            if (points := found.get(index)) is not None:
                mean, mesh = reference = reference or _reference(points)
                texture = mesh.sample(frame.grey(), points, abs(pose(mean, points)[0]))
                candidates.append(_Candidate(clip, index, points, without_pose(mean, points), texture))
    return candidates, faults


def _talking_face(clip: Path, landmarker: Landmarker, wanted: float) -> dict[int, Shape]:
    """The talker's points in about ``wanted`` frames, by their indices. Raises VideoError."""
    count = sum(1 for _ in read_frames(clip))
    faces: list[dict[int, Shape]] = []
    next_search = 0.0
    for index, frame in islice(enumerate(read_frames(clip)), 0, None, max(1, round(count / wanted))):
        if frame.damaged:
            continue
        picture, latest = frame.grey(), [face[max(face)] for face in faces]
        found = landmarker(picture, latest) if faces else []
        if not found and index >= next_search:
            found, next_search = landmarker(picture, []), index + count / SEARCHES
        for points in found:
            if (np.abs(to_pairs(points) / picture.shape[::-1] - 0.5) <= 0.55).all():
                _join(faces, index, points)
    if not faces:
        raise VideoError(clip, _NO_FACE)
    faces = [face for face in faces if 2 * len(face) >= max(map(len, faces))]  # the others are passing mistakes
    if all(first.keys().isdisjoint(second) for first, second in combinations(faces, 2)):  # one face, which moved
        return {index: points for face in faces for index, points in face.items()}
    if (chosen := talker([np.array([*face.values()]) for face in faces])) is None:
        raise VideoError(clip, SEVERAL_FACES)
    return faces[chosen]


def _join(faces: list[dict[int, Shape]], index: int, points: Shape) -> None:
    """Add a frame's points to the face that was last seen there, or else start another."""
    for face in faces:
        if abs(face[max(face)].mean() - points.mean()) < 2 * points.std():
            face[index] = points
            return
    faces.append({index: points})


def _reference(points: Shape) -> tuple[Shape, Mesh]:
    mean = (points - points.mean()) / np.ptp(points.real)
    return mean, mesh_over(mean, 1 / 28)


def _ordinary(candidates: list[_Candidate]) -> list[_Candidate]:
    """Picking varied frames would favour faulty ones, so drop those that the commonest textures don't explain."""
    if len(candidates) < 50:
        return candidates
    textures = np.array([candidate.texture for candidate in candidates])
    errors = textures - np.median(textures, axis=0)
    distances = (errors**2).sum(axis=1)
    modes = np.linalg.svd(errors[distances <= np.quantile(distances, 0.8)], full_matrices=False)[2][:10]
    residuals = ((errors - errors @ modes.T @ modes) ** 2).mean(axis=1)
    limit = max(ODDITY * float(np.median(residuals)), 0.03)
    return [candidate for candidate, residual in zip(candidates, residuals, strict=True) if residual <= limit]


def _descriptions(candidates: Sequence[_Candidate]) -> Floats:
    """Shape and texture side by side, with equal total variance."""
    parts = [np.array([c.shape for c in candidates]).view(np.float64), np.array([c.texture for c in candidates])]
    return np.hstack([part / (np.sqrt(part.var(axis=0).sum()) or 1) for part in parts], dtype=np.float32)
