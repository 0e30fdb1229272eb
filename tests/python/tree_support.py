"""A liver with a duct that a stone and a stricture block, for those who show the result."""

import numpy as np
from denser_support import AIR, DUCT, FAT, LIVER, VESSEL, ball

STONE_AT, STRICTURE_AT = (8, 50, 50), (13, 70, 74)  # [slice, row, column]
REACH = 4.5  # mm from there, along each axis, that lie within either


def blocked_abdomen():
    """A scan with `denser_support.SPACING`, and its liver. Both ducts run along rows."""
    shape = (23, 120, 140)
    liver = ball(shape, (44, 60, 62), 42)
    scan = np.full(shape, AIR, np.int16)
    scan[:, 4:-4, 4:-4] = FAT
    scan[ball(shape, (44, 60, 62), 52)] = LIVER  # fat at the mask's edge would pass for ducts
    for (k, j, i), blocker in (STONE_AT, 500), (STRICTURE_AT, LIVER):
        duct = scan[k - 1 : k + 2, j - 4 : j + 5]
        duct[..., 34:92] = DUCT
        duct[..., i - 3 : i + 4] = blocker
    scan[6:17, 84:89, 54:59] = VESSEL
    return scan, liver
