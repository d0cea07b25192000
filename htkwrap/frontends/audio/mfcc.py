"""Mel-frequency cepstral coefficients, as Kaldi computes them."""

import zlib

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE, FRAME_RATE, COEFFICIENTS = 16_000, 100, 13
FRAME_SAMPLES = SAMPLE_RATE // FRAME_RATE
FULL_SCALE = 32_768


def mfccs(samples: NDArray) -> NDArray[np.float32]:
    """(frames, FRAME_SAMPLES) samples on the scale of 16 bits -> (frames, 13) c0 to c12.

    Each frame's window of 25 ms is centred on its own samples. A seeded dither of one step gives digital silence
    a logarithm and a variance.
    """
    import kaldi_native_fbank as kaldi

    options = kaldi.MfccOptions()
    options.use_energy, options.frame_opts.snip_edges, options.frame_opts.dither = False, False, 0
    wave = np.array(samples, np.float32).ravel()
    computer, random = kaldi.OnlineMfcc(options), np.random.default_rng(zlib.crc32(wave.data))
    for start in range(0, len(wave), 60 * SAMPLE_RATE):  # a minute at a time, since the library copies its input
        minute = wave[start : start + 60 * SAMPLE_RATE]
        minute += 2 * random.random(len(minute), np.float32) - 1
        computer.accept_waveform(SAMPLE_RATE, minute.data)
    computer.input_finished()
    return np.array([computer.get_frame(frame) for frame in range(computer.num_frames_ready)], np.float32)
