import struct
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.io import savemat

from htkwrap.errors import HtkwrapError
from htkwrap.formats.features import htk_bytes, read_features, write_htk
from tests.formats.mutations import mutated, read_or_refuse

FRAMES = np.array([[1.5, -2.25], [0.5, 1003.125], [-1.25, 0.125]], np.float32)
PLAIN = htk_bytes(FRAMES, 25)
# What HCopy makes of PLAIN with SAVECOMPRESSED: USER_C_K.
COMPRESSED = bytes.fromhex("0000000700061a800004140946ba2d1742825e06453a2d1746fed8ac7fff800122e87fff8001809c073e")


def read(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    return read_features(tmp_path / name, 25)[0]


@given(
    frames=arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e9, 1e9, width=32)),
    rate=st.sampled_from([25, 29.97, 60, 100, 120]),
    suffix=st.sampled_from([".htk", ".npy", ".mat", ".csv", ".txt"]),
)
def test_every_format_reads_back(tmp_path_factory, frames, rate, suffix):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    {
        ".htk": lambda: write_htk(path, frames, rate),
        ".npy": lambda: np.save(path, np.asfortranarray(frames)),
        ".mat": lambda: savemat(path, {"features": frames, "rate": rate}),
        ".csv": lambda: np.savetxt(path, frames, delimiter=","),
        ".txt": lambda: np.savetxt(path, frames, header="tracked in 2 passes"),
    }[suffix]()
    found, found_rate, _ = read_features(path, None if suffix == ".htk" else rate)
    assert (found.tolist(), found.dtype, found_rate) == (frames.tolist(), np.float32, rate)


def test_compressed_and_little_endian_files_are_read(tmp_path):
    np.testing.assert_allclose(read(tmp_path, "c.htk", COMPRESSED), FRAMES, atol=0.01)
    little = struct.pack("<iihh", 3, 400000, 8, 9) + FRAMES.astype("<f4").tobytes()
    assert read(tmp_path, "l.htk", little).tolist() == FRAMES.tolist()


@pytest.mark.parametrize("compressed", "FT")
def test_hcopys_files_read_as_hcopy_expands_them(tmp_path, htk, compressed):
    write_htk(tmp_path / "plain", np.random.default_rng(0).normal(3, 2, (300, 7)), 60)
    (tmp_path / "config").write_text(f"SAVECOMPRESSED = {compressed}\nSAVEWITHCRC = T\n")
    (tmp_path / "expand").write_text("SAVECOMPRESSED = F\nSAVEWITHCRC = F\n")
    subprocess.run([htk / "HCopy", "-C", "config", "plain", "packed"], cwd=tmp_path, check=True)
    subprocess.run([htk / "HCopy", "-C", "expand", "packed", "back"], cwd=tmp_path, check=True)
    np.testing.assert_allclose(read_features(tmp_path / "packed")[0], read_features(tmp_path / "back")[0], atol=1e-6)


def test_another_projects_file_loads(shared_data):
    frames, rate, _ = read_features(shared_data / "htk-files/pyhtk/file.htk")
    assert (frames.shape, rate) == ((623, 39), 100)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1.5,-2.25\r\n0.5,1003.125\r\n-1.25,0.125\r\n",
        "1,5;-2,25\n0,5;1003,125\n-1,25;0,125\n",
        "Clip 7;\n\nWidth;Height\n1,5;-2,25\n;\n0,5;1003,125\n-1,25;0,125\n\n",
        "1.5\t-2.25\t\n0.5\t1003.125\t\n-1.25\t0.125\t\n",
        ",0,1\n0,1.5,-2.25\n1,0.5,1003.125\n2,-1.25,0.125\n",
        "0,1\n1.5,-2.25\n0.5,1003.125\n-1.25,0.125\n",
        'Frame,w,h\n,mm,mm\n1,"1,5","-2,25"\n2,"0,5","1003,125"\n3,"-1,25","0,125"\n',
        "frame_id,Time (s),w,h\n1,0,1.5,-2.25\n2,.04,0.5,1003.125\n3,.08,-1.25,0.125\n",
        "Frame #;image;w;h;note\n1;a1.png;1,5;-2,25;\n2;a2.png;0,5;1003,125;blurred\n3;a3.png;-1,25;0,125;\n",
        "# time w h\n0 1.5 -2.25\n.04 .5 1003.125\n.08 -1.25 .125\n",
    ],
)
def test_csv_features_read_the_same_however_they_are_saved(tmp_path, text):
    assert read(tmp_path, "f.csv", text.encode()).tolist() == FRAMES.tolist()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.htk", b"", "only 0 bytes"),
        ("a.htk", PLAIN[:-4], "truncated"),
        ("a.htk", PLAIN + PLAIN, "claims 3 frames"),
        ("a.htk", struct.pack(">I", 2**31 - 1) + PLAIN[4:], "claims 2,147,483,647 frames"),
        ("a.htk", struct.pack(">I", 2**31) + PLAIN[4:], "2,147,483,648 frames"),
        ("a.htk", htk_bytes(FRAMES[:0], 25), r"shape \(0, 2\)"),
        ("a.htk", htk_bytes(np.array([[1, 2], [3, np.nan]]), 25), "frame 2, column 2 is NaN"),
        ("a.htk", COMPRESSED[:-3] + b"\1" + COMPRESSED[-2:], "checksum"),
        ("a.htk", struct.pack(">iihh", 1, 625, 2, 0) + bytes(2), "WAVEFORM"),
        ("a.htk", struct.pack(">iihh", 1, 625, 2, 10) + bytes(2), "DISCRETE"),
        ("a.htk", struct.pack(">iihh", 1, 625, 4, 6 | 0o40000) + bytes(4), "MFCC_V"),
        ("a.htk", b"1.5,2.5\n3.5,4.5\n5.5,6.5\n", "not an HTK feature file"),
        ("a.csv", b"1,2\n3,1e99\n", r"frame 2, column 2 is 1e\+99"),
        ("a.csv", b"1,2\n\n3\n", "line 3: expected a number in column 2, but found nothing"),
        ("a.csv", b"#DIV/0!,2\n3,4\n", "line 1: expected a number in column 1"),
        ("a.csv", b"a,b\n1,(2)\n3,(4)\n", "line 2: expected a number in column b"),
        ("a.csv", b"a,b\n1,NA\n3,4\n", "frame 1, column b is NaN or empty"),
        ("a.csv", b"a,b\n", "no rows of numbers"),
        ("a.npy", b"junk", "not a whole .npy"),
        ("a.mat", b"junk" * 50, "not a whole MATLAB"),
        ("a.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM" + bytes(400), "v7.3"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, name, data, message):
    with pytest.raises(HtkwrapError, match=f"{name}.*{message}"):
        read(tmp_path, name, data)


@pytest.mark.parametrize("array", [np.array([{"a": 1}]), np.ones((2, 4, 4)), np.ones(3, complex), np.array(["1"])])
def test_only_plain_numbers_are_loaded(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(HtkwrapError, match=r"a\.npy"):
        read_features(tmp_path / "a.npy", 25)


def test_a_mat_file_needs_one_matrix_and_a_frame_rate(tmp_path):
    savemat(tmp_path / "a.mat", {"aam": FRAMES, "times": np.arange(3), "name": "x"})
    assert read_features(tmp_path / "a.mat", 25)[0].tolist() == FRAMES.tolist()
    with pytest.raises(HtkwrapError, match=r"corpus\.frame_rate"):
        read_features(tmp_path / "a.mat")
    savemat(tmp_path / "a.mat", {"aam": FRAMES, "dct": FRAMES})
    with pytest.raises(HtkwrapError, match="holds aam, dct"):
        read_features(tmp_path / "a.mat", 25)


@pytest.mark.parametrize(
    ("suffix", "good"), [(".htk", PLAIN), (".htk", COMPRESSED), (".csv", b"a;b\n1,5;2\n3;4\n5;6\n")]
)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, suffix, good, data):
    path = tmp_path_factory.getbasetemp() / f"damaged{suffix}"
    found = read_or_refuse(lambda path: read_features(path, 25), path, data.draw(mutated(good)))
    assert found is None or (np.isfinite(found[0]).all() and found[0].size and found[1] > 0)
