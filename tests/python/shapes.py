"""Small label volumes for the tests, indexed [slice, row, column]."""

import numpy as np
from scipy import ndimage

SIZE = 64
ROWS, COLUMNS = np.indices((SIZE, SIZE))
CLASSICAL = ["sbi", "smooth", "mbi", "mbilii"]
ANY_IMAGE = [*CLASSICAL, "deep"]


def disc(row=32, column=32, radius=8):
    return np.hypot(ROWS - row, COLUMNS - column) <= radius


def volume(contours, depth=None, dtype=np.uint8):
    """From {slice: 2D array}."""
    shape = next(iter(contours.values())).shape
    labels = np.zeros((depth or max(max(contours) + 1, 9), *shape), dtype)
    for index, contour in contours.items():
        labels[index] = contour
    return labels


def two_discs():
    return volume({0: disc(), 4: disc()})


def ellipsoid(shape, centre, radii):
    axes = np.ogrid[tuple(map(slice, shape))]
    return sum(((a - c) / r) ** 2 for a, c, r in zip(axes, centre, radii, strict=True)) <= 1


def keep_slices(truth, slices, axis=0):
    kept = np.zeros_like(truth)
    index = (slice(None),) * axis + (list(slices),)
    kept[index] = truth[index]
    return kept


def blobs(seed, shape=(13, 40, 36), labels=3):
    """Irregular labels that touch, branch and have holes, and a noisy scan of them."""
    random = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(random.normal(size=(labels, *shape)), (0, 3, 3, 3))
    truth = np.where(fields.max(0) > 0.8 * fields.std(), fields.argmax(0) + 1, 0).astype(np.uint8)
    return truth, (40.0 * truth + random.normal(0, 10, shape)).astype(np.int16)


def dice(a, b):
    return 2 * np.count_nonzero((a > 0) & (b > 0)) / (np.count_nonzero(a) + np.count_nonzero(b))


def occupied(labels):
    return np.flatnonzero(labels.any(axis=(1, 2))).tolist()


def count_regions(mask):
    return ndimage.label(mask, np.ones((3,) * mask.ndim))[1]


def count_holes(mask):
    return ndimage.label(~np.pad(mask > 0, 1))[1] - 1


def two_balls():
    """Finished, in far corners, and so never joined unless asked. Slices 7 to 16 part them."""
    z, y, x = np.indices((24, 48, 56))
    balls = [
        np.hypot(np.hypot(y - j, x - i), 1.5 * (z - k)) < 5 for k, j, i in ((3, 7, 7), (20, 40, 48))
    ]
    return (balls[0] | balls[1]).astype(np.uint8)
