import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.errors import HtkwrapError
from htkwrap.formats import archive
from htkwrap.formats.archive import read_archive, write_archive

ARRAYS = {"a/b": np.arange(6, dtype=np.float32).reshape(2, 3).T, "none": np.zeros((0, 2), bool), "one": np.array(7)}


def stored():
    file = io.BytesIO()
    write_archive(file, "model", 2, {"word": "CAFÉ"}, ARRAYS)
    return file.getvalue()


def assert_intact(data, arrays, version):
    assert version == 2
    assert data == {"word": "CAFÉ"}
    assert list(arrays) == list(ARRAYS)
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


def test_round_trip_through_a_path_gives_the_same_bytes_every_time(tmp_path):
    write_archive(tmp_path / "m", "model", 2, {"word": "CAFÉ"}, ARRAYS)
    assert (tmp_path / "m").read_bytes() == stored()
    assert_intact(*read_archive(tmp_path / "m", "model", 2))


@pytest.mark.parametrize(
    ("kind", "version", "message"),
    [("track", 2, "model file, not the track"), ("model", 1, "Upgrade htkwrap"), ("model", 3, "Make the file again")],
)
def test_other_kinds_and_versions_are_refused(kind, version, message):
    with pytest.raises(HtkwrapError, match=message):
        read_archive(io.BytesIO(stored()), kind, version)


def test_objects_are_never_stored(tmp_path):
    with pytest.raises(TypeError):
        write_archive(tmp_path / "m", "model", 1, None, {"x": np.array([object()])})
    assert not list(tmp_path.iterdir())


def test_size_limit(monkeypatch):
    monkeypatch.setattr(archive, "MAX_ARCHIVE_BYTES", 10)
    with pytest.raises(HtkwrapError, match="the limit is 10"):
        read_archive(io.BytesIO(stored()), "model", 2)


@given(st.integers(0, len(stored()) - 1), st.integers(1, 255), st.booleans())
def test_damage_is_named_or_harmless(position, flip, truncate):
    content = bytearray(stored())
    content[position] ^= flip
    try:
        found = read_archive(io.BytesIO(content[:position] if truncate else content), "model", 2)
    except HtkwrapError:
        return
    assert_intact(*found)
