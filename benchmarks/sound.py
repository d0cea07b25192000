"""The speed of sound to features, on GRID's speaker 1: from videos, from sound files, from the cache, and with noise.

Run from the top of the checkout: python -m benchmarks.sound GRID_S1
"""

import argparse
import tempfile
from pathlib import Path
from time import process_time

from htkwrap import load_recipe
from htkwrap.corpus.listing import list_corpus
from htkwrap.formats.sound import read_sound_track
from htkwrap.frontends.audio.noise import Noise, noisy
from htkwrap.frontends.loading import make_front_end, with_features
from tests.audio.voices import write_sound

COPIES = {
    "WAV, 16 kHz, mono": (".wav", 16_000, "pcm_s16le", "mono"),
    "WAV, 48 kHz, stereo": (".wav", 48_000, "pcm_s16le", "stereo"),
    "FLAC, 44.1 kHz, stereo": (".flac", 44_100, "flac", "stereo"),
    "AAC, 48 kHz, stereo": (".m4a", 48_000, "aac", "stereo"),
}


def show(title, work):
    start = process_time()
    found = work()
    seconds = sum(len(each.frames) / each.frame_rate for each in found)
    print(f"{title:45} {seconds / (process_time() - start):7,.0f} times real time a core")
    return found


def reading(pattern, cache, **audio):
    """A function that takes the files to features, as a run does."""
    recipe = load_recipe({"corpus": {"audio": pattern}, "audio": audio})
    corpus = list_corpus(recipe.corpus, needs_transcripts=False)
    front_end = make_front_end(corpus, recipe, cache, 1)
    front_end.check()
    return lambda: [utterance.features for utterance in with_features(corpus, front_end).utterances]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--copies", type=int, default=300, help="clips to copy into each other format")
    arguments = parser.parse_args()
    if not (videos := arguments.data.absolute() / "video").is_dir():
        print(f"Skipped: needs GRID's speaker 1 in {arguments.data}.")
        return
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for cache in ("empty", "full"):
            show(f"MP4 videos (AAC, 16 kHz, mono), {cache} cache", reading(videos / "*.mp4", scratch))
        for number, (title, (suffix, rate, *coding)) in enumerate(COPIES.items()):
            for clip in sorted(videos.iterdir())[: arguments.copies]:
                samples = read_sound_track(clip, rate).samples
                write_sound(scratch / f"{number}/{clip.stem}{suffix}", samples, rate, *coding)
            show(f"{title}, empty cache", reading(scratch / f"{number}/*{suffix}", scratch))
        sounds = reading(scratch / "0/*.wav", scratch, snr_db=0)()
        for title, noise in {"White noise": Noise(0, 1), "Babble": Noise(0, 1, babble=True)}.items():
            show(f"{title}, from samples to MFCCs", lambda noise=noise: noisy(sounds, sounds, noise))


if __name__ == "__main__":
    main()
