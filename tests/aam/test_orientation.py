"""A video's display matrix, with and without a mirror."""

import av
import numpy as np
import pytest

from htkwrap.formats.video import read_frames


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize(("hflip", "vflip"), [(False, False), (True, False), (False, True), (True, True)])
def test_a_picture_comes_out_as_a_player_shows_it(tmp_path, degrees, hflip, vflip):
    stored = np.zeros((48, 64), np.uint8)
    stored[:16, :32] = 230
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25)
        stream.height, stream.width = stored.shape
        stream.set_display_rotation(degrees, hflip=hflip, vflip=vflip)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(stored, "gray")), *stream.encode()])
    shown = np.rot90(stored, degrees // 90)[:: -1 if vflip else 1, :: -1 if hflip else 1]
    [frame] = read_frames(tmp_path / "a.mp4")
    np.testing.assert_array_equal(frame.grey() > 128, shown > 128)
    np.testing.assert_array_equal(frame.rgb()[..., 0] > 128, shown > 128)
