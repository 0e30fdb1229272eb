"""What `extend` adds to real structures, by how they are drawn."""

import time
import warnings

import numpy as np
import pandas as pd
import protocol

import slicefill
from slicefill_train.planner.scenes import structures_in

PAD = 20  # slices


def cut_out(case, body):
    truth = np.zeros(case.layers[0].shape, bool)
    truth[body.box] = body.mask
    box = tuple(slice(max(side.start - 40, 0), side.stop + 40) for side in body.box)
    return truth[box], None if case.image is None else case.image[box]


def drawings(random, first, last):
    return {
        "every 4th": np.arange(first + random.integers(4), last + 1, 4),
        "three": np.linspace(first, last, 5)[1:-1].round().astype(int),
        "one": [(first + last) // 2],
        "tips drawn": np.linspace(first, last, -(-(last - first) // 4) + 1).round().astype(int),
    }


def timed_fill(drawn, image, spacing, extend):
    start = time.process_time()
    filled = slicefill.fill(drawn, image, spacing=spacing, extend=extend, threads=1)
    return filled, time.process_time() - start


def measure(truth, drawn, image, spacing):
    (plain, before), (more, after) = (timed_fill(drawn, image, spacing, e) for e in (False, True))
    return {
        "plain": protocol.dice(plain & ~drawn, truth & ~drawn),
        "extended": protocol.dice(more & ~drawn, truth & ~drawn),
        "% added": 100 * np.count_nonzero(more & ~plain) / np.count_nonzero(truth),
        "plain s": before,
        "extended s": after,
    }


def padded_dice(truth, drawn, image, spacing):
    """With the scan's last slices repeated, so that the volume's edge is far from the tips."""
    pad = (PAD, PAD), (0, 0), (0, 0)
    image = None if image is None else np.pad(image, pad, "edge")
    truth, drawn = np.pad(truth, pad), np.pad(drawn, pad)
    return protocol.dice(timed_fill(drawn, image, spacing, True)[0] & ~drawn, truth & ~drawn)


def main():
    options = protocol.arguments(__doc__).parse_args()
    warnings.simplefilter("ignore", slicefill.NothingFilledWarning)
    random, rows = np.random.default_rng(0), []
    for case in protocol.cases(options):
        found = structures_in(case.layers[0])
        if not (bodies := [it for it in found if len(it.mask) >= 9 and it.mask.sum() >= 400]):
            continue
        truth, image = cut_out(case, bodies[random.integers(len(bodies))])
        first, *_, last = np.flatnonzero(truth.any(axis=(1, 2)))
        for name, slices in drawings(random, first, last).items():
            given = truth, protocol.keep(truth, slices), image, case.spacing
            padded = padded_dice(*given) if name == "three" else np.nan
            rows.append({"drawn": name, "source": case.source, "padded": padded} | measure(*given))
    rows = pd.DataFrame(rows)
    by_source = rows.groupby(["drawn", "source"], sort=False).mean()
    protocol.show(f"{len(rows) // 4} structures", by_source.groupby("drawn", sort=False).mean())
    protocol.show("By source", by_source[["plain", "extended", "% added"]].unstack("drawn"))
    added = rows[rows.drawn == "tips drawn"]["% added"]
    print(f"\nTips drawn: {(added > 1).sum()} gained over 1%, and at most {added.max():.1f}%")


if __name__ == "__main__":
    main()
