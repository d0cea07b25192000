import subprocess

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from htkwrap.formats.features import read_features, write_htk
from htkwrap.frontends.transforms import transform
from htkwrap.recipe.corpus import FeatureSettings

FRAMES = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)


@pytest.mark.parametrize("count", [2, 3, 7, 60])
@pytest.mark.parametrize("factor", [2, 5])
def test_upsampling_is_scipys_natural_spline(count, factor):
    times = np.minimum(np.arange(count * factor) / factor, count - 1)
    expected = CubicSpline(np.arange(count), FRAMES[:count], bc_type="natural")(times)
    np.testing.assert_allclose(transform(FRAMES[:count], FeatureSettings(upsample=factor)), expected, atol=1e-6)


def test_deltas_of_a_ramp_by_hand():
    found = transform(np.arange(6.0)[:, None], FeatureSettings(deltas=1))
    np.testing.assert_allclose(found[:, 1], [0.5, 0.8, 1, 1, 0.8, 0.5], rtol=1e-6)


def test_mean_removal_and_deltas_are_hcopys(tmp_path, htk):
    write_htk(tmp_path / "plain", FRAMES, 25)
    (tmp_path / "config").write_text("TARGETKIND = USER_D_A_T_Z\n")
    subprocess.run([htk / "HCopy", "-C", "config", "plain", "made"], cwd=tmp_path, check=True)
    found = transform(FRAMES, FeatureSettings(deltas=3, normalise="mean"))
    np.testing.assert_allclose(found, read_features(tmp_path / "made")[0], atol=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1000), (1e-4, 0), (1e6, 0)])
def test_normalising_removes_any_offset_and_scale(scale, offset):
    settings = FeatureSettings(upsample=2, normalise="mean-variance")
    found = transform(FRAMES * scale + offset, settings)
    np.testing.assert_allclose(found, transform(FRAMES, settings), atol=1e-4)
    np.testing.assert_allclose([found.mean(axis=0), found.std(axis=0) - 1], 0, atol=1e-6)


@pytest.mark.parametrize("count", [1, 9])
def test_constant_frames_become_zeros(count):
    found = transform(
        np.full((count, 2), 0.1, np.float32), FeatureSettings(upsample=3, deltas=2, normalise="mean-variance")
    )
    assert (found.shape, found.dtype, found.any()) == ((3 * count, 6), np.float32, False)
