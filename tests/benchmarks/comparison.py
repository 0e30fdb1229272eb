"""The contour paper's comparison, for every method and for ITK's filter, side by side."""

import ctypes
import time
from itertools import pairwise

import itk
import numpy as np
import pandas as pd
import protocol
from scipy import stats

import slicefill
from slicefill import _calls, _library
from slicefill_train.corpus import describe_sources

METRICS = ["dice", "2D", "2D p95", "2D max", "3D", "3D p95", "3D max", "surface", "path", "overlap"]
SHOWN = ["dice", "2D", "3D", "3D p95", "3D max"]


def thin(truth, every):
    drawn, gaps = np.zeros_like(truth), []
    for label in np.flatnonzero(np.bincount(truth.ravel())[1:]) + 1:
        mask = truth == label
        for piece in protocol.drawn_pieces(mask, every):
            for index in piece:
                drawn[index][mask[index]] = label
            gaps += [_library.Gap(label, 2, a, b) for a, b in pairwise(piece) if b - a > 1]
    return drawn, gaps


def fill(method, drawn, case):
    if method != "itk":
        return slicefill.fill(drawn, case.image, spacing=case.spacing, method=method)
    # As 3D Slicer calls it, but told the axis.
    view = itk.image_view_from_array(drawn)
    filled = itk.morphological_contour_interpolator(view, axis=2, use_distance_transform=False)
    return itk.array_from_image(filled)


def compare(context, truth, filled, gaps, spacing):
    metrics = np.empty((len(gaps), len(METRICS)))
    volumes = (ctypes.byref(_calls.view(array)) for array in (truth, filled))
    error = _library.Error()
    if _library.library().slicefill_compare(
        ctypes.c_void_p(context),
        *volumes,
        (ctypes.c_double * 3)(*spacing[::-1]),
        ctypes.c_double(1),
        (_library.Gap * len(gaps))(*gaps),
        ctypes.c_size_t(len(gaps)),
        ctypes.c_void_p(metrics.ctypes.data),
        ctypes.byref(error),
    ):
        raise RuntimeError(error.message)
    return pd.DataFrame(metrics, columns=METRICS)


def measure(options):
    context, rows, warm = _library.library().slicefill_context_create(0), [], set()
    for case in protocol.cases(options):
        for truth in case.layers:
            drawn, gaps = thin(truth, options.every)
            for method in options.methods if gaps else ():
                try:
                    if method not in warm:
                        fill(method, drawn, case)
                        warm.add(method)
                    start = time.perf_counter()
                    filled = fill(method, drawn, case)
                except ValueError:
                    if method == "deep-paper":  # takes only CT in Hounsfield units
                        continue
                    raise
                each = 1000 * (time.perf_counter() - start) / len(gaps)
                scores = compare(context, truth, filled, gaps, case.spacing)
                rows.append(scores.assign(source=case.source, method=method, ms=each))
    rows = pd.concat(rows, ignore_index=True)
    rows["difficult"] = rows.overlap <= rows.groupby("source").overlap.transform("quantile", 0.2)
    return rows


def summary(rows):
    """Each source counts the same. The t-tests pair all gaps with `sbi`'s."""
    by_source = rows.groupby(["method", "source"], sort=False)
    table = by_source[SHOWN].mean().groupby("method", sort=False).mean()
    hard = rows[rows.difficult].groupby(["method", "source"])[["dice", "3D", "3D p95"]].mean()
    table = table.join(hard.groupby("method").mean().add_prefix("difficult "))
    base = rows[rows.method == "sbi"]
    for method in table.index.drop("sbi"):
        for metric in ("dice", "3D"):
            test = stats.ttest_rel(rows[metric][rows.method == method], base[metric])
            table.loc[method, f"p {metric}"] = f"{test.pvalue:.0e}"
    return table


def main():
    parser = protocol.arguments(__doc__)
    parser.add_argument("--every", type=int, default=4)
    parser.add_argument("--methods", nargs="+", default=["itk", *slicefill.METHODS[::-1]])
    options = parser.parse_args()
    rows = measure(options)

    general = rows[rows.method != "deep-paper"]
    protocol.show(f"All sources, {(rows.method == 'sbi').sum()} gaps", summary(general))
    sources = describe_sources(options.corpus)
    unseen = [name for name in sources if not sources[name]["splits"].get("train")]
    protocol.show(f"Never trained on: {unseen}", summary(general[general.source.isin(unseen)]))
    hounsfield = list(rows.source[rows.method == "deep-paper"].unique())
    if hounsfield:
        protocol.show(f"CT: {hounsfield}", summary(rows[rows.source.isin(hounsfield)]))
    means = rows.groupby(["source", "method"], sort=False)[["dice", "ms"]].mean().unstack()
    protocol.show("Dice", means.dice)
    protocol.show("Milliseconds a gap", means.ms, 2)
    if "itk" in options.methods:
        speedups = 1 / means.ms.div(means.ms.itk, axis=0)
        protocol.show("Speed over ITK", speedups.agg([protocol.geometric_mean, "min"]), 1)


if __name__ == "__main__":
    main()
