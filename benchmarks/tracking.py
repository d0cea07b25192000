"""Tracking on GRID's speaker 1: lip error, speed against menpofit, file to features, 1080p50, and memory.

Run from the top of the checkout: python -m benchmarks.tracking GRID_S1
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from htkwrap import load_recipe
from htkwrap.corpus.records import Corpus, Utterance
from htkwrap.formats.landmarks import labelled_files, read_labelled_frames
from htkwrap.formats.video import read_frames, write_video
from htkwrap.frontends.aam.cache import SpeakerCache
from htkwrap.frontends.aam.clips import judge, track_clip
from htkwrap.frontends.aam.front_end import AamFrontEnd
from htkwrap.frontends.aam.model import to_pairs
from htkwrap.frontends.aam.model_files import AAM_FILE
from htkwrap.frontends.aam.tracking import Follower
from htkwrap.recipe.aam import AamSettings
from tests.aam.reference import lip_errors, menpofit_fitter

SETTINGS = AamSettings()
PEAK_MEMORY = """
import sys
from pathlib import Path
from htkwrap.frontends.aam.clips import AamSettings, clip_features
from htkwrap.frontends.aam.model_files import AAM_FILE
frames = len(clip_features(AAM_FILE.read(Path(sys.argv[1])), Path(sys.argv[2]), AamSettings()).frames)
print(frames, Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def timed(work):
    start = process_time()
    return work(), process_time() - start


def against_menpofit(data, aam, references):
    """Both get decoded frames. Left alone menpofit loses the face, so it starts from our fit of the frame before."""
    clips = [[frame.grey() for frame in read_frames(data / "video" / f"{name}.mp4")] for name in references]
    truth = np.concatenate(list(references.values()))
    fit = menpofit_fitter(read_labelled_frames(labelled_files(data / "landmarks")))

    def ours():
        return [[points for points, _ in map(Follower(aam.tracking), pictures)] for pictures in clips]

    def theirs(iterations):
        return [
            fit(picture, track[max(index - 1, 0)], iterations)
            for pictures, track in zip(clips, tracks, strict=True)
            for index, picture in enumerate(pictures)
        ]

    def show(name, points, seconds):
        errors = lip_errors(to_pairs(np.reshape(points, (len(truth), -1))), truth)
        print(
            f"{name:33} {len(truth) / seconds:7,.0f} frames a CPU second ({seconds / our_seconds:5.1f}x our time); "
            f"median lip error {np.median(errors):.3f} px, {np.mean(errors > 4):.2%} of {len(truth)} over 4 px"
        )

    ours()  # compiles
    tracks, our_seconds = timed(ours)
    show("htkwrap", tracks, our_seconds)
    for iterations in (20, 5, 2):
        name = f"menpofit, {iterations} iterations{' (default)' if iterations == 20 else ''}"
        show(name, *timed(lambda iterations=iterations: theirs(iterations)))


def file_to_features(data, scratch, count):
    clips = sorted((data / "video").iterdir())[:count]
    corpus = Corpus(tuple(Utterance("s1", clip.stem, clip) for clip in clips), clips="video")
    recipe = load_recipe(
        {"preset": "classic", "corpus": {"video": data / "video" / "{utterance}.mp4", "landmarks": data / "landmarks"}}
    )
    for name in ("empty cache", "full cache"):
        found, seconds = timed(lambda: next(AamFrontEnd(corpus, recipe, scratch, 1).read(corpus.speakers)))
        frames = sum(len(features.frames) for features in found.values() if not isinstance(features, str))
        print(f"File to features, {len(clips)} clips, {name}: {frames / seconds:,.0f} frames a CPU second")


def full_hd(data, scratch, aam, name, lips):
    """One clip enlarged to 1920x1080, with each frame shown twice."""
    zoom, left = 1080 / 288, 285

    def pictures():
        for frame in read_frames(data / "video" / f"{name}.mp4"):
            canvas = Image.new("RGB", (1920, 1080))
            canvas.paste(Image.fromarray(frame.rgb()).resize((1350, 1080)), (left, 0))
            yield from [np.asarray(canvas)] * 2

    write_video(scratch / "hd.mp4", pictures(), 50)
    (track, _), seconds = timed(lambda: track_clip(aam, scratch / "hd.mp4"))
    frames, decoding = timed(lambda: sum(1 for _ in read_frames(scratch / "hd.mp4")))
    errors = lip_errors((track.points[::2] + 0.5 - (left, 0)) / zoom - 0.5, lips)
    original = lip_errors(track_clip(aam, data / "video" / f"{name}.mp4")[0].points, lips)
    print(
        f"1080p50 (enlarged): {frames / seconds:,.0f} frames a CPU second, {decoding / seconds:.0%} of it decoding; "
        f"{judge(track, SETTINGS).lost} lost; median lip error {np.median(errors):.3f} px at GRID's size "
        f"({np.median(original):.3f} px before enlarging)"
    )


def memory(data, scratch, aam):
    AAM_FILE.write(scratch / "s1.aam", aam)
    for repeats in (1, 20, 200):
        (scratch / "long.mpg").write_bytes((data / "original" / "bbaf2n.mpg").read_bytes() * repeats)
        command = [sys.executable, "-c", PEAK_MEMORY, scratch / "s1.aam", scratch / "long.mpg"]
        frames, kibibytes = map(int, subprocess.run(command, capture_output=True, check=True).stdout.split())
        print(f"Peak memory for {frames:6,} frames: {kibibytes / 1024:.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clips", type=int, default=700, help="clips to time from file to features")
    arguments = parser.parse_args()
    data = arguments.data
    if not data.is_dir():
        print(f"Skipped: needs GRID's speaker 1 in {data}.")
        return
    references = {path.stem: np.load(path) for path in sorted((data / "reference-lips").iterdir())}
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        scratch = Path(folder)
        aam = SpeakerCache(SETTINGS, scratch, data / "landmarks").aam
        against_menpofit(data, aam, references)
        file_to_features(data, scratch, arguments.clips)
        full_hd(data, scratch, aam, *next(iter(references.items())))
        memory(data, scratch, aam)


if __name__ == "__main__":
    main()
