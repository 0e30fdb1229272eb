"""A report's slice checksums, for hosts that keep their own record of a fill."""

from collections.abc import Sequence

import numpy as np

from ._calls import call, kept_context, readable, view


def slice_checksums(
    mask: np.ndarray, axis: int, corner: Sequence[int] = (0, 0, 0)
) -> dict[int, int]:
    """For each slice that has voxels. `mask` is boolean, and lies at `corner` of its volume."""
    if not mask.size:
        return {}
    voxels = readable(np.asarray(mask, bool), "mask")
    place, sums = np.array(corner[::-1], np.int64), np.empty(mask.shape[axis], np.uint64)
    with kept_context(0) as context:
        call("slice_checksums", context, view(voxels), 1, place.ctypes, 2 - axis, sums.ctypes)
    return {index: value for index, value in enumerate(sums.tolist(), corner[axis]) if value}
