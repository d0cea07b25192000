"""Warping and fitting, on plain arrays. Points are complex, x + iy, so that a pose is ``scale * z + shift``.

A mesh of N pixels is ``triangles`` (T, 3), ``starts`` (T + 1) and ``weights`` (2, N): pixels ``starts[t]`` up to
``starts[t + 1]`` lie in triangle t, at these barycentric weights of its second and third vertex.
"""

import numpy as np
from numpy.typing import NDArray

from htkwrap.frontends.aam.arrays import Floats, Indices, Picture, Shape
from htkwrap.jit import kernel

_MARGIN = 0.15  # of the face's size: how far it may move during one fit
_FLAT_VARIANCE = 1.0  # in grey levels squared; keeps a blank region from being amplified into noise


@kernel(fastmath=True)
def shrink(picture: Picture, left: int, top: int, width: int, height: int, step: int) -> Floats:
    """(height, width) means of step x step blocks from (left, top), which must all lie in the picture."""
    patch = np.empty((height, width), np.float32)
    sums = np.empty(width * step, np.float32)
    share = np.float32(1 / step**2)
    for y in range(height):
        out = patch[y]
        total = out if step == 1 else sums
        total[:] = 0
        for line in range(top + y * step, top + (y + 1) * step):
            row = picture[line, left:]
            for x in range(width * step):
                total[x] += row[x]
        if step > 1:
            for x in range(width):
                block = np.float32(0)
                for k in range(step):
                    block += sums[np.uint64(x * step + k)]
                out[x] = block * share
    return patch


@kernel
def crop(picture: Picture, points: Shape, pixel_size: float) -> tuple[Floats, complex, int]:
    """The picture around ``points``, averaged down to about ``pixel_size`` so that warping doesn't alias.

    Returns the patch, of at least 2 x 2, with the position of its first pixel and the step between pixels.
    """
    rows, columns = picture.shape
    step = max(1, min(int(pixel_size + 0.3), rows // 2, columns // 2))
    low_x, high_x, low_y, high_y = np.inf, -np.inf, np.inf, -np.inf
    for point in points:
        low_x, high_x = min(low_x, point.real), max(high_x, point.real)
        low_y, high_y = min(low_y, point.imag), max(high_y, point.imag)
    margin = _MARGIN * max(high_x - low_x, high_y - low_y) + 2 * step
    left = max(0, min(int((low_x - margin) / step), columns // step - 2))
    top = max(0, min(int((low_y - margin) / step), rows // step - 2))
    width = max(2, min(int((high_x + margin) / step), columns // step) - left)
    height = max(2, min(int((high_y + margin) / step), rows // step) - top)
    origin = complex(left * step + (step - 1) / 2, top * step + (step - 1) / 2)
    return shrink(picture, left * step, top * step, width, height, step), origin, step


@kernel(fastmath=True)
def warp(
    patch: Floats, origin: complex, step: int, points: Shape, triangles: Indices, starts: Indices, weights: Floats
) -> Floats:
    """The patch under the mesh's pixels (piecewise affine, bilinear), with zero mean and unit variance."""
    count = weights.shape[1]
    xs, ys, values = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for t in range(len(triangles)):
        corner = points[triangles[t, 0]]
        at = np.complex64((corner - origin) * (1 / step))
        side = np.complex64((points[triangles[t, 1]] - corner) * (1 / step))
        other = np.complex64((points[triangles[t, 2]] - corner) * (1 / step))
        for i in range(np.uint64(starts[t]), np.uint64(starts[t + 1])):
            xs[i] = at.real + weights[0, i] * side.real + weights[1, i] * other.real
            ys[i] = at.imag + weights[0, i] * side.imag + weights[1, i] * other.imag
    rows, columns = patch.shape
    flat = patch.reshape(-1)
    zero, right, bottom = np.float32(0), np.float32(columns - 1.01), np.float32(rows - 1.01)
    total, last = np.float32(0), np.uint32((rows - 1) * columns - 2)
    for i in range(count):
        x, y = min(max(xs[i], zero), right), min(max(ys[i], zero), bottom)  # a diverging fit leaves the patch
        column, row = np.int32(x), np.int32(y)
        across, down = x - np.float32(column), y - np.float32(row)
        above = min(np.uint32(row * columns + column), last)  # in bounds even for a NaN
        below = np.uint32(above + columns)
        upper = flat[above] + across * (flat[np.uint32(above + 1)] - flat[above])
        lower = flat[below] + across * (flat[np.uint32(below + 1)] - flat[below])
        values[i] = upper + down * (lower - upper)
        total += values[i]
    mean = total / np.float32(count)
    for i in range(count):
        values[i] -= mean
    gain = np.float32(1 / np.sqrt(dot(values, values) / count + _FLAT_VARIANCE))
    for i in range(count):
        values[i] *= gain
    return values


@kernel(fastmath=True)
def dot(first: Floats, second: Floats) -> np.float32:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def pose(mean: Shape, points: Shape) -> tuple[complex, complex]:
    """Procrustes: the scale (with rotation) and shift that take the centred ``mean`` nearest to ``points``."""
    scale, shift, size = 0j, 0j, 0.0
    for i in range(len(points)):
        scale += mean[i].conjugate() * points[i]
        shift += points[i]
        size += mean[i].real ** 2 + mean[i].imag ** 2
    return scale * (1 / size), shift * (1 / len(points))


@kernel
def fit(
    picture: Picture,
    start: Shape,
    mean: Shape,
    shape_modes: Shape,
    spacing: float,
    triangles: Indices,
    starts: Indices,
    weights: Floats,
    template: Floats,
    update: Floats,
    prior: NDArray[np.float64],
    iterations: int,
    tolerance: float,
) -> tuple[Shape, Floats]:
    """Inverse compositional project-out fitting (Matthews and Baker 2004) at one resolution.

    The shape is ``scale * (mean + p @ shape_modes) + shift``. Each iteration solves, in the reference frame,

        (d_scale, d_shift, d_p) = update @ (warped picture - template) + prior @ p

    and composes the warp with that step's inverse, to first order in p. It stops when the points move by under
    ``tolerance`` reference pixels. Returns the points and the last error image.
    """
    count, modes = len(mean), len(shape_modes)
    scale, shift = pose(mean, start)
    first_size = abs(scale)
    p, delta, points = np.zeros(modes), np.zeros(4 + modes), start.copy()
    for m in range(modes):
        for i in range(count):
            p[m] += (shape_modes[m, i].conjugate() * scale.conjugate() * (start[i] - shift)).real / first_size**2
    patch, origin, step = crop(picture, start, first_size * spacing)
    error = template
    for iteration in range(iterations + 1):
        moved = 0.0
        for i in range(count):
            point = mean[i]
            for m in range(modes):
                point += p[m] * shape_modes[m, i]
            point = scale * point + shift
            moved += (point - points[i]).real ** 2 + (point - points[i]).imag ** 2
            points[i] = point
        if iteration and (iteration == iterations or moved < count * (tolerance * first_size) ** 2):
            break
        error = warp(patch, origin, step, points, triangles, starts, weights)
        for i in range(len(error)):
            error[i] -= template[i]
        for k in range(4 + modes):
            delta[k] = dot(update[k], error)
            for m in range(modes):
                delta[k] += prior[k, m] * p[m]
        growth = complex(1 + delta[0], delta[1])
        scale *= growth.conjugate() * (1 / abs(growth) ** 2)
        shift -= scale * complex(delta[2], delta[3])
        for m in range(modes):
            p[m] -= delta[4 + m]
        if not 0.5 < abs(scale) / first_size < 2:  # diverged
            break
    return points, error


@kernel(fastmath=True)
def unexplained(error: Floats, appearance_modes: Floats, emphasis: Floats) -> float:
    """The weighted sum of squares of an error image outside the span of the orthonormal ``appearance_modes``."""
    left = error.copy()
    for k in range(len(appearance_modes)):
        amount = dot(appearance_modes[k], error)
        for i in range(len(left)):
            left[i] -= amount * appearance_modes[k, i]
    for i in range(len(left)):
        left[i] *= left[i]
    return float(dot(left, emphasis))


@kernel(fastmath=True)
def best_match(picture: Floats, xs: Indices, ys: Indices, template: Floats) -> tuple[float, int, int]:
    """The highest normalised correlation, with its x and y, of a zero-mean template whose pixels are at xs, ys."""
    width, height = picture.shape[1], picture.shape[0]
    across, down = width, height
    for i in range(len(xs)):
        across, down = min(across, width - xs[i]), min(down, height - ys[i])
    best = (-1.0, 0, 0)
    if across < 1 or down < 1:
        return best
    # Rows are laid end to end, so that one long loop vectorises; positions that wrap round are ignored.
    flat, positions = picture.reshape(-1), (down - 1) * width + across
    products, sums, squares = np.zeros((3, positions), np.float32)
    for i in range(len(xs)):
        under = flat[ys[i] * width + xs[i] :]
        for at in range(positions):
            value = under[at] - np.float32(128)
            products[at] += template[i] * value
            sums[at] += value
            squares[at] += value * value
    energy = dot(template, template)
    for y in range(down):
        for x in range(across):
            at = y * width + x
            spread = max(squares[at] - sums[at] ** 2 / len(xs), 0.0) + _FLAT_VARIANCE * len(xs)
            score = products[at] / np.sqrt(spread * energy)
            if score > best[0]:
                best = (score, x, y)
    return best
