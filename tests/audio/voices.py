"""Synthetic speech, and the files that can hold it."""

from fractions import Fraction

import av
import numpy as np

PHONEMES = {"aa": (700, 1200), "iy": (280, 2300), "uw": (320, 800), "m": (200, 1600), "s": (3000, 3500)}
WORDS = {"MA": ("m", "aa"), "SEE": ("s", "iy"), "MOO": ("m", "uw"), "SAM": ("s", "aa", "m")}
PAUSE_SECONDS, PHONEME_SECONDS = 0.2, 0.12


def say(words, rate=16_000, seed=0):
    """Two tones a phoneme, between pauses, over a faint hum and hiss that are the same at every rate."""
    phonemes, random = [phoneme for word in words for phoneme in WORDS[word]], np.random.default_rng(seed)
    seconds = np.arange(round((2 * PAUSE_SECONDS + PHONEME_SECONDS * len(phonemes)) * rate)) / rate
    hiss = np.fft.irfft(np.exp(2j * np.pi * random.random(round(7000 * len(seconds) / rate))), len(seconds))
    samples = 0.002 * hiss / hiss.std()
    for number, phoneme in enumerate(phonemes):
        swell = np.sin(np.pi * np.clip((seconds - PAUSE_SECONDS) / PHONEME_SECONDS - number, 0, 1)) ** 0.5
        for pitch in PHONEMES[phoneme]:
            samples += 0.1 * swell * np.sin(2 * np.pi * pitch * random.uniform(0.97, 1.03) * seconds)
    return samples.astype(np.float32)


def write_sound(path, samples, rate=16_000, codec="pcm_s16le", layout="mono"):
    """``samples`` are (samples,), for every channel, or (channels, samples)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, layout=layout)
        container.mux([*stream.encode(_frame(samples, rate, layout)), *stream.encode()])
    return path


def write_sphere(path, samples, order=">"):
    fields = [f"sample_count -i {len(samples)}", "sample_n_bytes -i 2", "channel_count -i 1", "sample_rate -i 16000"]
    fields += [f"sample_byte_format -s2 {'10' if order == '>' else '01'}", "sample_coding -s3 pcm"]
    header = "\n".join(["NIST_1A", "   1024", *fields, "end_head", ""]).encode().ljust(1024)
    path.write_bytes(header + (samples * 32768).round().astype(f"{order}i2").tobytes())
    return path


def write_talk(
    path, samples, frames, first_picture=0, first_sound=0.0, codecs=("libx264", "aac"), rate=16_000, lost=()
):
    """A video at 25 frames a second, whose two tracks start at these stamps. ``lost`` sound packets are left out."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        video, audio = container.add_stream(codecs[0], 25), container.add_stream(codecs[1], rate, layout="mono")
        video.width, video.height, video.pix_fmt = 32, 32, "yuv420p"
        random = np.random.default_rng(len(samples))
        for number in range(frames):
            picture = av.VideoFrame.from_ndarray(random.integers(0, 255, (32, 32, 3), np.uint8), "rgb24")
            picture.pts = first_picture + number
            container.mux(video.encode(picture))
        container.mux(video.encode())
        packets = [
            p
            for at in range(0, len(samples), 800)
            for p in audio.encode(_frame(samples[at : at + 800], rate, "mono", round(first_sound * rate) + at))
        ]
        container.mux([packet for number, packet in enumerate([*packets, *audio.encode()]) if number not in lost])
    return path


def _frame(samples, rate, layout, stamp=0):
    channels = np.broadcast_to(samples, (av.AudioLayout(layout).nb_channels, samples.shape[-1]))
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels.T).reshape(1, -1), "flt", layout)
    frame.sample_rate, frame.pts, frame.time_base = rate, stamp, Fraction(1, rate)
    return frame
