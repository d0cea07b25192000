"""The noise that is added to sound."""

import numpy as np
import pytest

from htkwrap.corpus.records import Sound
from htkwrap.errors import HtkwrapError
from htkwrap.frontends.audio.mfcc import mfccs
from htkwrap.frontends.audio.noise import Babble, Noise, mixed, noisy, speech_level
from htkwrap.recipe.audio import AudioSettings
from htkwrap.runner.keys import digest
from tests.audio.voices import say, write_sound


def sound(samples):
    samples = (samples * 32767).astype(np.int16).reshape(-1, 160)
    return Sound(mfccs(samples), 100, 0, samples=samples)


def tone(pitch, seconds=0.5, size=0.1, pause=0):
    wave = size * np.sin(2 * np.pi * pitch * np.arange(round(seconds * 16_000)) / 16_000)
    return sound(np.pad(wave, round(pause * 16_000)))


def added(own, noise, others=()):
    return (mixed(own, Babble(others), noise) - own.samples).ravel()


def share(samples, pitch):
    """Of the power, within 50 Hz of a pitch."""
    powers = np.abs(np.fft.rfft(samples)) ** 2
    return powers[np.abs(np.fft.rfftfreq(len(samples), 1 / 16_000) - pitch) < 50].sum() / powers.sum()


@pytest.mark.parametrize("seed", range(6))
def test_the_ratio_is_that_of_the_speech_however_long_the_silence(seed):
    random = np.random.default_rng(seed)
    size, snr_db = random.uniform(0.01, 0.9), random.uniform(-20, 30)
    own, hum = tone(500, size=size, pause=seed / 2), tone(900).samples
    for noise in Noise(snr_db, seed), Noise(snr_db, seed, babble=True), Noise(snr_db, seed, recording=hum):
        found = 10 * np.log10((size * 32767) ** 2 / 2 / added(own, noise, [tone(700)]).var())
        assert found == pytest.approx(snr_db, abs=0.05)


def test_a_faint_background_is_not_speech():
    _, active = speech_level(sound(say(["SAM"])).samples)
    assert np.flatnonzero(active)[[0, -1]].tolist() == [20, 55]


def test_noise_follows_the_seed_and_the_utterance_alone():
    one, other = sound(say(["MA"])), sound(say(["MA"], seed=1))
    np.testing.assert_array_equal(*(noisy(each, [], Noise(0, 1))[-1].frames for each in ([one], [other, one])))
    louder, reseeded, others = added(one, Noise(-10, 1)), added(one, Noise(0, 2)), added(other, Noise(0, 1))
    likeness = np.corrcoef([added(one, Noise(0, 1)), louder, reseeded, others])[0, 1:]
    np.testing.assert_allclose(likeness, [1, 0, 0], atol=0.05)
    assert noisy([one], [], None) == [one]


def test_babble_is_the_other_given_utterances_at_one_level_without_their_pauses():
    own, loud, faint = tone(500, 8), tone(1000, 0.1, 0.8, pause=1), tone(2000, 0.1, 0.01, pause=1)
    babble = added(own, Noise(0, 1, babble=True), [own, loud, faint])
    assert share(babble, 500) < 0.001
    assert (share(babble, 1000), share(babble, 2000)) == pytest.approx((0.5, 0.5), abs=0.25)
    assert babble.reshape(-1, 1600).std(axis=1).min() > 0.2 * babble.std()
    with pytest.raises(HtkwrapError, match="at least two training utterances"):
        noisy([own], [own], Noise(0, 1, babble=True))


def test_a_file_of_noise_is_repeated_and_keys_jobs_by_its_content(tmp_path):
    settings, keys = AudioSettings(snr_db=5, noise=tmp_path / "fan.flac"), set()
    with pytest.raises(HtkwrapError, match=r"audio\.noise: .*fan\.flac is not a file"):
        Noise.of(settings, 1)
    for pitch in 300, 3000:
        write_sound(
            settings.noise, 0.3 * np.sin(np.arange(4410, dtype="f") * 2 * np.pi * pitch / 44_100), 44_100, "flac"
        )
        keys.add(digest(noise := Noise.of(settings, 1)))
        assert share(added(tone(500), noise), pitch) > 0.98
    assert len(keys) == 2
