"""Trackers' tables: only features are modelled, at evenly spaced times, and failed frames are bridged."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap import HtkwrapError
from htkwrap.formats.features import read_features

LIPS = np.random.default_rng(0).normal(50, 3, (30, 2)).round(3)


def table(folder, header, row, rows=range(30)):
    """``row`` makes a line from its number and its two features."""
    lines = [row(number, "{},{}".format(*LIPS[number])) for number in rows]
    (folder / "u.csv").write_text("\n".join([header, *lines]).strip())
    return folder / "u.csv"


def bridged(*lost):
    kept = np.setdiff1d(np.arange(30), lost)
    return np.column_stack([np.interp(np.arange(30), kept, column) for column in LIPS[kept].T])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("frame, face_id, timestamp, confidence, success, x, y", lambda n, v: f"{n + 1}, 0, {n / 25}, 0.98, 1, {v}"),
        ("Bild,Zeit,x,y,Marke", lambda n, v: f"{n},{n / 25},{v},{n % 2}"),
        ("", lambda n, v: f"{n},{n / 25},{v}"),
        ("scorer,D,D,D\nbodyparts,lip,lip,lip\ncoords,x,y,likelihood", lambda n, v: f"{n},{v},{1 - n % 7 / 99}"),
        ("when,x,y", lambda n, v: f"2024-01-01T10:00:{n / 25:06.3f}Z,{v}"),
        ("name,time_ms,x,y", lambda n, v: f"'unknown',{40 * n},{v}"),
        ("x,y,input,frame", lambda n, v: f"{v},001.mp4,{n}"),
        ("n,x,y,visibility_0", lambda n, v: f"{n},{v},0.0"),
    ],
)
def test_counters_clocks_and_flags_are_no_features(tmp_path, header, row):
    frames, rate, _ = read_features(table(tmp_path, header, row), 25)
    assert rate == 25
    assert frames == pytest.approx(LIPS)


def test_openfaces_capitals_are_other_columns(tmp_path):
    assert read_features(table(tmp_path, "Frame, x_0, X_0", lambda n, v: f"{n},{v}"), 25)[2] == ("x_0", "X_0")


@pytest.mark.parametrize("failed", ["0,0,0", "0,51,49", "1,0,0", "1,,", "1,None,None", "1,nan,nan", "1,-1,-1"])
def test_failed_rows_are_bridged(tmp_path, failed):
    path = table(tmp_path, "frame,success,x,y", lambda n, v: f"{n},{failed}" if n in (4, 5) else f"{n},1,{v}")
    assert read_features(path, 25)[0] == pytest.approx(bridged(4, 5))


@given(st.sets(st.integers(1, 28), max_size=6), st.sampled_from([1, 1000]), st.sampled_from([0, 7, 1_700_000_000]))
def test_missing_rows_are_bridged_by_their_time_stamps(tmp_path_factory, lost, unit, start):
    rows = sorted(set(range(30)) - lost)
    path = table(tmp_path_factory.getbasetemp(), "timestamp,x,y", lambda n, v: f"{(start + n / 25) * unit},{v}", rows)
    frames, rate, _ = read_features(path)
    assert rate == 25
    assert frames == pytest.approx(bridged(*lost))


def test_time_stamps_are_resampled_to_the_rate_that_is_asked_for(tmp_path):
    path = table(tmp_path, "ts,x,y", lambda n, v: f"{n / 50},{v}")
    assert read_features(path)[1] == 50
    assert read_features(path, 25)[0] == pytest.approx(LIPS[::2])


def test_a_long_gap_is_not_bridged(tmp_path):
    with pytest.raises(HtkwrapError, match=r"failed or missing from 0.40 s to 0.80 s"):
        read_features(table(tmp_path, "time,x,y", lambda n, v: f"{n / 25},{v}", [*range(10), *range(20, 30)]))


@pytest.mark.parametrize(
    ("header", "row"),
    [("frame,landmark,x,y", lambda n, v: f"{n // 3},{n % 3},{v}"), ("landmark,x,y", lambda n, v: f"{n % 3},{v}")],
)
def test_a_row_for_each_landmark_becomes_a_row_a_frame(tmp_path, header, row):
    assert read_features(table(tmp_path, header, row), 25)[0] == pytest.approx(LIPS.reshape(10, 6))


def test_a_row_for_each_face_is_refused(tmp_path):
    with pytest.raises(HtkwrapError, match="several rows where frame is 0"):
        read_features(table(tmp_path, "frame,face_id,x,y", lambda n, v: f"{n // 2},{n % 2},{v}"), 25)


@pytest.mark.parametrize("shape", [(10, 3, 2), (1, 10, 6), (1, 10, 3, 2), (10, 1, 6)])
@pytest.mark.parametrize(("suffix", "save"), [(".npy", np.save), (".npz", np.savez)])
def test_arrays_of_landmarks_and_of_encoders(tmp_path, shape, suffix, save):
    save(tmp_path / f"u{suffix}", LIPS.reshape(shape))
    assert read_features(tmp_path / f"u{suffix}", 25)[0] == pytest.approx(LIPS.reshape(10, 6))
