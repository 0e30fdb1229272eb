"""Models with hand-set weights, and phantoms, whose right results can be worked out."""

import re
from pathlib import Path

import numpy as np
import torch
from torch import nn

from slicefill_train.ducts.network import FEATURES_VERSION, METHOD
from slicefill_train.ducts.segmenter import CHANNELS
from slicefill_train.export import export

SPACING = (4.0, 1.0, 1.0)
AIR, FAT, LIVER, DUCT, VESSEL = -1000, -100, 100, 10, 190


def tuned(name):
    header = Path(__file__).parents[2] / "core/src/ducts/tuning.h"
    return float(re.search(rf"#define SF_{name} +([-.\de]+)", header.read_text())[1])


def mix(rows, bias=None, kind=nn.Conv2d):
    layer = kind(len(rows[0]), len(rows), 1).requires_grad_(False)
    layer.weight.copy_(torch.tensor(rows).view_as(layer.weight))
    layer.bias.copy_(torch.tensor(bias or [0] * len(rows)))
    return nn.Sequential(layer)


def by_brightness():
    """Ducts are 40 HU below the liver's median and vessels 40 above; the liver is within 50."""
    parts = mix([[0, sign] + [0] * (CHANNELS - 2) for sign in (-1, 1)])
    return nn.Sequential(parts, nn.ReLU(), mix([[200, 0], [0, 200], [-8, -8]], [-80, -80, 4]))


def liver_by_brightness():
    """Whatever is nearer to the liver's value than to fat's."""
    return mix([[8]], [9], nn.Conv3d)


def write_model(path, **graphs):
    """Unless told otherwise, it generates the mean of two slices, and segments by brightness.

    A graph that is None is left out.
    """
    plain = {
        "interpolate": mix([[0.5, 0.5, 0, 0, 0, 0]]),
        "segment_real": by_brightness(),
        "segment_generated": by_brightness(),
        "find_liver": liver_by_brightness(),
    }
    export(
        {name: it for name, it in (plain | graphs).items() if it}, path, METHOD, FEATURES_VERSION
    )
    return path


def ball(shape, centre, radius, spacing=SPACING):
    """The centre and radius are in mm."""
    places = np.ogrid[tuple(map(slice, shape))]
    return sum((at * s - c) ** 2 for at, s, c in zip(places, spacing, centre, strict=True)) <= (
        radius**2
    )


def abdomen():
    """A scan and its liver, a ball in fat with one duct and one vessel along the slices."""
    shape = (21, 110, 150)
    liver = ball(shape, (40, 55, 55), 34)
    scan = np.full(shape, AIR, np.int16)
    scan[:, 4:-4, 4:-4] = FAT
    scan[liver] = LIVER
    scan[6:15, 46:50, 46:50] = DUCT
    scan[6:15, 60:65, 58:63] = VESSEL
    return scan, liver


def texture(shape, seed=0):
    """Smooth, and in HU of soft tissue, with some fat."""
    noise = torch.randn(1, 1, *(3 + side // 4 for side in shape), generator=torch.manual_seed(seed))
    smooth = nn.functional.interpolate(noise, shape, mode="trilinear")
    return (60 + 120 * smooth[0, 0]).numpy()
