"""Model-labelled frames: MediaPipe landmarks a sample of a speaker's video, and varied frames are kept."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from htkwrap.errors import HtkwrapError
from htkwrap.formats.landmarks import format_pts, labelled_files, read_points
from htkwrap.formats.text import replacing, write_text
from htkwrap.formats.video import VIDEO_SUFFIXES, VideoError, read_frames
from htkwrap.frontends.aam.building import MIN_FRAMES, most_varied, without_pose
from htkwrap.frontends.aam.kernels import Floats, Picture, Shape, pose
from htkwrap.frontends.aam.meshing import mesh_over
from htkwrap.frontends.aam.model import Mesh, to_pairs
from htkwrap.frontends.aam.pictures import face_tile, write_sheet

# Vertices of MediaPipe's face mesh, in the order of htkwrap's 38 points.
OUTER_LIP = (61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91)
INNER_LIP = (78, 81, 13, 311, 308, 402, 14, 178)
JAW = (93, 58, 136, 149, 148, 152, 377, 378, 365, 288, 323)
NOSE = (129, 98, 2, 327, 358, 4, 195)
VERTICES = OUTER_LIP + INNER_LIP + JAW + NOSE

SAMPLED_CLIPS, SAMPLED_FRAMES = 40, 1500
ODDITY = 3.0  # a frame whose texture fits this many times worse than the median is damaged or mislabelled

Landmarker = Callable[[Picture], Shape | None]


@dataclass(frozen=True)
class Labelled:
    """The landmark files written, a sheet that shows them, and a line for each clip that gave none."""

    files: list[Path]
    overview: Path
    faults: list[str]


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
    """The files given, and the videos directly inside the folders given."""
    clips = []
    for path in paths:
        found = [path] if path.is_file() else [p for p in path.iterdir() if p.suffix.lower() in VIDEO_SUFFIXES]
        if not found:
            raise HtkwrapError(f"{path}: holds no video files. Give the folder of one speaker's clips.")
        clips += [clip for clip in found if not clip.name.startswith("._")]
    return sorted(set(clips))


def label_videos(
    clips: Sequence[Path], folder: Path, landmarker: Landmarker, count: int = 30, add: bool = False
) -> Labelled:
    """Write up to ``count`` frames with ``.pts`` files, never over a file."""
    taken = {path.stem for path in folder.glob("*")}
    if taken and not add:
        raise HtkwrapError(f"{folder}: is not empty. Give a new folder, or --add to put more frames beside its files.")
    if any(folder.glob("*.pts")) or any(folder.glob("*.ljson")):
        first = labelled_files(folder)[0][0]
        if len(read_points(first)) != len(VERTICES):
            raise HtkwrapError(f"{first}: doesn't have htkwrap's {len(VERTICES)} points. Give a new folder.")
    candidates, faults = _survey(clips, landmarker)
    candidates = list({c.name: c for c in _ordinary(candidates) if c.name not in taken}.values())
    if len(candidates) < (1 if taken else MIN_FRAMES):
        found = f"A face was found in {len(candidates)} new frames, too few for an AAM."
        raise HtkwrapError("\n".join([f"{found} Give clips that show one face from the front.", *faults[:10]]))
    chosen = [candidates[index] for index in sorted(most_varied(_descriptions(candidates), count))]
    written, tiles = [], []
    for clip, group in groupby(chosen, lambda candidate: candidate.clip):
        wanted = {candidate.index: candidate for candidate in group}
        for index, frame in enumerate(islice(read_frames(clip), max(wanted) + 1)):
            if candidate := wanted.get(index):
                with replacing(folder / f"{candidate.name}.png") as partial:
                    Image.fromarray(frame.rgb()).save(partial)
                written.append(folder / f"{candidate.name}.pts")
                write_text(written[-1], format_pts(to_pairs(candidate.points)))
                tiles.append(face_tile(frame.rgb(), candidate.points, candidate.name))
    sheets = (folder / f"overview{f'-{number}' if number > 1 else ''}.png" for number in range(1, len(taken) + 2))
    overview = next(sheet for sheet in sheets if sheet.stem not in taken)
    write_sheet(overview, tiles)
    return Labelled(written, overview, faults)


@contextmanager
def mediapipe_landmarker() -> Iterator[Landmarker]:
    """A function from an RGB picture to htkwrap's 38 points, or None where it sees no face."""
    try:
        from mediapipe.python.solutions.face_mesh import FaceMesh
    except ImportError as error:
        raise HtkwrapError(
            f"Automatic landmarks need MediaPipe 0.10.21 ({error}). Install htkwrap with its `landmarks` extra, "
            "on Python 3.11 or 3.12: pip install -e '.[landmarks]' in the clone. This brings NumPy 1, so you "
            "may prefer a separate environment; any installation reads the files that it writes."
        ) from None

    def landmark(picture: Picture) -> Shape | None:
        mesh.process(picture)  # the first look only centres the second on the face
        faces = mesh.process(picture).multi_face_landmarks
        if not faces:
            return None
        height, width = picture.shape[:2]
        marks = (faces[0].landmark[vertex] for vertex in VERTICES)
        return np.array([complex(mark.x * width - 0.5, mark.y * height - 0.5) for mark in marks])

    with FaceMesh(refine_landmarks=True) as mesh:
        yield landmark


def _survey(clips: Sequence[Path], landmarker: Landmarker) -> tuple[list[_Candidate], list[str]]:
    """Landmark evenly spread frames of evenly spread clips."""
    sample = [clips[index] for index in np.unique(np.linspace(0, len(clips) - 1, SAMPLED_CLIPS).astype(int))]
    candidates: list[_Candidate] = []
    faults, reference = [], None
    for clip in tqdm(sample, "Landmarking", unit="clip", disable=None):
        before = len(candidates)
        try:
            stride = max(1, round(sum(1 for _ in read_frames(clip)) * len(sample) / SAMPLED_FRAMES))
        except VideoError as error:
            faults.append(str(error))
            continue
        for index, frame in islice(enumerate(read_frames(clip)), 0, None, stride):
            picture = frame.grey()
            points = None if frame.damaged else landmarker(frame.rgb())
            if points is not None and (np.abs(to_pairs(points) / picture.shape[::-1] - 0.5) <= 0.55).all():
                mean, mesh = reference = reference or _reference(points)
                texture = mesh.sample(picture, points, abs(pose(mean, points)[0]))
                candidates.append(_Candidate(clip, index, points, without_pose(mean, points), texture))
        if len(candidates) == before:
            faults.append(f"{clip}: no face was found in it.")
    return candidates, faults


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
