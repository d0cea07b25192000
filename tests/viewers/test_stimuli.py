from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.formats.video import SOUND_RATE, VideoError, read_frames, read_sound, write_video
from htkwrap.viewers.folder import Stimulus
from htkwrap.viewers.stimuli import draw_lights, write_stimuli
from tests.aam.faces import talk, write_labelled


def centre(picture):
    rows, columns = np.indices(picture.shape)
    return np.average(columns, weights=picture), np.average(rows, weights=picture)


@pytest.fixture
def ramp(tmp_path):
    """One second in which frame i has the grey level 10 i, with a tone in the second half."""
    sound = np.sin(np.arange(SOUND_RATE, dtype=np.float32) / 10) * (np.arange(SOUND_RATE) > SOUND_RATE / 2)
    write_video(tmp_path / "ramp.mp4", [np.full((128, 160), 10 * i, np.uint8) for i in range(25)], 25, sound)
    return tmp_path / "ramp.mp4"


@given(st.floats(8, 22), st.floats(8, 12), st.floats(1.5, 5))
def test_a_light_is_centred_on_its_point_and_those_outside_are_not_drawn(x, y, radius):
    picture = draw_lights(np.array([[x, y], [-50, 5], [5, 900]]), (20, 30), radius)
    assert centre(picture) == pytest.approx((x, y), abs=0.06)
    assert picture.sum() / 255 == pytest.approx(np.pi * radius**2, rel=0.1)


def test_spans_are_cut_with_their_sound_in_any_order_and_scaled(tmp_path, ramp):
    spans = {(0.6, 0.8): range(15, 20), (0.0, 0.2): range(5), (0.12, 0.28): range(3, 7), (0.92, 1.02): range(23, 25)}
    stimuli = [Stimulus(tmp_path / f"{span}.mp4", "full", True, span) for span in spans]
    assert write_stimuli(ramp, stimuli, 64, None)
    for stimulus, frames in zip(stimuli, spans.values(), strict=True):
        pictures = [frame.rgb() for frame in read_frames(stimulus.path)]
        assert [round(picture.mean() / 10) for picture in pictures] == list(frames)
        assert pictures[0].shape == (64, 80, 3)
        assert (abs(read_sound(stimulus.path)).max() > 0.5) == (frames.start > 12)
    with pytest.raises(VideoError, match="but a clip of it starts"):
        write_stimuli(ramp, [Stimulus(tmp_path / "late.mp4", "full", False, (2, 3))], 64, None)


def test_point_lights_follow_the_mesh_and_show_nothing_else(tmp_path, ramp):
    points = np.array([[[20 + 4 * i, 40], [60 + 4 * i, 80]] for i in range(25)], float)
    stimulus = Stimulus(tmp_path / "lights.mp4", "shape", False, (0.2, 0.4))
    write_stimuli(ramp, [stimulus], 256, lambda: (points, 25.0))
    pictures = [frame.rgb()[..., 0] for frame in read_frames(stimulus.path)]
    expected = [(2 * (40 + 4 * i) + 0.5, 120.5) for i in range(5, 10)]
    assert np.array([centre(picture * (picture > 40)) for picture in pictures]) == pytest.approx(
        np.array(expected), abs=3
    )
    assert all((picture > 40).sum() < 30 for picture in pictures) and read_sound(stimulus.path) is None


@pytest.mark.parametrize("features", ["full", "shape"])
def test_pixels_that_are_not_square_are_shown_as_a_player_shows_them(tmp_path, features):
    picture = np.zeros((64, 64), np.uint8)
    picture[30:34, 46:50] = 255
    with av.open(tmp_path / "wide.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=64, height=64)
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(picture, "gray")), *stream.encode()])
    stimulus = Stimulus(tmp_path / "shown.mp4", features, False, None)
    write_stimuli(tmp_path / "wide.mp4", [stimulus], 64, lambda: (np.array([[[47.5, 31.5]]]), 25.0))
    shown = next(read_frames(stimulus.path))
    grey = shown.rgb()[..., 0]
    assert (grey.shape, shown.pixel_aspect) == ((64, 96), 1)
    assert centre(grey * (grey > 60)) == pytest.approx((71.5, 31.5), abs=0.5)


def test_a_drawn_face_is_tracked_into_point_lights(tmp_path, prepare):
    pictures, points = talk(np.arange(10) / 25)
    write_video(tmp_path / "face.mp4", pictures, 25)
    (tmp_path / "clips.csv").write_text("utterance,video,text,start,end\na,face.mp4,A,0,0.2\nb,face.mp4,B,0.2,0.4\n")
    corpus = {"table": "clips.csv", "landmarks": write_labelled(tmp_path / "labelled").name}
    folder = prepare({"tasks": [{"task": "closed"}], "stimuli": "shape", "height": 256}, corpus=corpus, scoring={})
    shown = [
        frame.rgb()[..., 0] for clip in folder.plan().clips for frame in read_frames(folder.stimulus(clip, "shape"))
    ]
    for picture, true in zip(shown, 2 * points + 0.5 + 0.5j, strict=True):
        rows, columns = np.nonzero(picture > 128)
        distances = abs((columns + 1j * rows)[:, None] - true)
        assert distances.min(axis=0).max() < 2 and distances.min(axis=1).max() < 4
