import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from htkwrap.formats.landmarks import labelled_files, read_labelled_frames
from htkwrap.frontends.aam import kernels
from htkwrap.frontends.aam.meshing import at_pixels, gradient, mesh_over
from htkwrap.frontends.aam.tracking import fit
from tests.aam import faces
from tests.aam.reference import menpofit_fitter

NOISE = np.random.default_rng(0).integers(0, 256, (90, 120), np.uint8)


@pytest.mark.parametrize("step", [1, 2, 5])
def test_shrink_averages_blocks(step):
    blocks = NOISE[3 : 3 + 7 * step, 4 : 4 + 9 * step].reshape(7, step, 9, step)
    np.testing.assert_allclose(kernels.shrink(NOISE, 4, 3, 9, 7, step), blocks.mean(axis=(1, 3)), rtol=1e-6)


def test_warp_is_bilinear_sampling_of_a_piecewise_affine_map():
    mesh, points = mesh_over(faces.shape(0.5, 0.5), 1.5), faces.shape(0.9, 0.1) * (0.9 + 0.1j) + 60 + 45j
    positions = at_pixels(mesh, points)
    direct = map_coordinates(NOISE.astype(float), [positions.imag, positions.real], order=1)
    np.testing.assert_allclose(mesh.sample(NOISE, points, 0.5), (direct - direct.mean()) / direct.std(), atol=2e-3)


def test_gradient_of_a_ramp():
    shape = faces.shape(0.5, 0.5)
    mesh = mesh_over(shape, 2.0)
    positions = at_pixels(mesh, shape)
    slope = gradient(mesh, 3 * positions.real - 2 * positions.imag)
    assert set(slope.round(3)) <= {3 - 2j, 3, -2j, 0}
    assert np.isclose(slope, 3 - 2j, atol=1e-3).mean() > 0.8


def test_best_match_finds_a_dimmed_cutting():
    ys, xs = np.indices((6, 8)).reshape(2, -1).copy()
    cutting = NOISE[40 + ys, 111 + xs].astype(np.float32)
    score, x, y = kernels.best_match(NOISE.astype(np.float32), xs, ys, (cutting - cutting.mean()) / 3)
    assert (score, x, y) == (pytest.approx(1, abs=1e-3), 111, 40)


@given(st.floats(-500, 500), st.floats(-500, 500), st.floats(0.01, 40), st.integers(16, 90))
def test_a_fit_from_anywhere_stays_finite_and_finds_no_face_in_noise(aam, x, y, scale, rows):
    points, residual = fit(aam.tracking, NOISE[:rows], scale * aam.tracking.mean + complex(x, y))
    assert np.isfinite(points).all()
    assert residual > 5


def test_the_kernel_agrees_with_menpofit_and_is_no_less_accurate(aam, labelled, talking):
    reference = menpofit_fitter(read_labelled_frames(labelled_files(labelled)))
    pictures, truth = talking
    ours, theirs = (
        np.array([fitter(pictures[index + 1], truth[index]) for index in range(0, 48, 4)])
        for fitter in (lambda picture, start: fit(aam.tracking, picture, start)[0], reference)
    )
    start_error, our_error, their_error = (
        np.abs(found - truth[1:49:4]).mean() for found in (truth[:48:4], ours, theirs)
    )
    assert np.abs(ours - theirs).mean() < 0.3
    assert our_error <= their_error < start_error / 2
