"""What coronal contours add to axial ones, on the voxels that neither shows."""

import numpy as np
import pandas as pd
import protocol

import slicefill


def coronal_slices(mask, count):
    rows = np.flatnonzero(mask.any(axis=(0, 2)))
    return rows[np.linspace(0, len(rows) - 1, count + 2)[1:-1].round().astype(int)]


def measure(case, mask, image, options):
    axial_slices = protocol.drawn_slices(mask, options.every)
    axial = protocol.keep(mask, axial_slices)
    for count in (1, 3):
        coronal = coronal_slices(mask, count)
        both, hidden = axial.copy(), np.ones_like(mask)
        both[:, coronal] = mask[:, coronal]
        hidden[axial_slices] = hidden[:, coronal] = False
        for method in options.methods:
            given = {"spacing": case.spacing, "method": method, "return_report": True}
            try:
                results = [slicefill.fill(drawn, image, **given) for drawn in (axial, both)]
            except ValueError:
                if method == "deep-paper":  # takes only CT in Hounsfield units
                    continue
                raise
            one, two = (1 - protocol.dice(filled & hidden, mask & hidden) for filled, _ in results)
            recognised = results[1][1].labels[1].drawn == {0: axial_slices, 1: list(coronal)}
            yield case.source, method, count, one, two, recognised


def main():
    parser = protocol.arguments(__doc__)
    parser.add_argument("--every", type=int, default=8)
    parser.add_argument("--methods", nargs="+", default=slicefill.METHODS[::-1])
    options = parser.parse_args()
    rows = pd.DataFrame(
        [
            row
            for case in protocol.cases(options)
            for mask, image in protocol.structures(case)
            if mask.any(axis=(0, 2)).sum() >= 12
            for row in measure(case, mask, image, options)
        ],
        columns=["source", "method", "coronal", "one", "two", "recognised"],
    )
    means = rows.groupby(["coronal", "method", "source"], sort=False).mean()
    shares = (means.two / means.one).groupby(["coronal", "method"], sort=False)
    protocol.show(
        "1 - Dice, as a share of that from axial slices alone",
        shares.agg([protocol.geometric_mean, "max"]),
    )
    protocol.show(
        "Share of structures whose planes were all found",
        rows.groupby(["source", "coronal"]).recognised.mean().unstack(),
    )


if __name__ == "__main__":
    main()
