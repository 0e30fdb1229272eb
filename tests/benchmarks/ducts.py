"""Scores `upsample` and `ducts` on the validation scans of lits and ircadb."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import protocol
import simulated_ducts
from scipy import interpolate, ndimage, spatial

import slicefill
from slicefill_train.corpus import case_folders, read_case

LOW, HIGH = -160, 240  # HU; lits holds this window as 0 to 255
IRCADB_VEINS, IRCADB_LIVER = (1, 2), 5
SEEDS = range(3)


def classical(thick, factor, degree):
    spline = interpolate.make_interp_spline(np.arange(len(thick)), thick, degree)
    return spline(np.arange(factor * (len(thick) - 1) + 1) / factor).astype(np.float32)


def thinned(volume, factor):
    """Without the slices past the last one kept."""
    return volume[: (len(volume) - 1) // factor * factor + 1]


def hounsfield(case):
    gain, offset = ((HIGH - LOW) / 255, LOW) if case.source == "lits" else (1, 0)
    return case.image.astype(np.float32) * gain + offset


def ssim(first, second):
    """Wang et al., with Gaussian windows of 1.5 pixels, for values from 0 to 1."""
    planes = first, second, first**2 + second**2, first * second
    a, b, squares, product = (ndimage.gaussian_filter(x, (0, 1.5, 1.5)) for x in planes)
    brightness = (2 * a * b + 0.01**2) / (a * a + b * b + 0.01**2)
    return np.mean(
        brightness * (2 * (product - a * b) + 0.03**2) / (squares - a * a - b * b + 0.03**2)
    )


def score_slices(cases, model):
    rows = {}
    for name, case in cases.items():
        low, high = (0, 255) if case.source == "lits" else (LOW, HIGH)
        for factor in (2, 4):
            truth = thinned(case.image, factor)
            thick, hidden = truth[::factor], np.arange(len(truth)) % factor > 0
            spacing = (factor * case.spacing[0], *case.spacing[1:])
            ours = slicefill.upsample(thick, spacing=spacing, axis=0, factor=factor, model=model)
            volumes = truth, classical(thick, factor, 1), classical(thick, factor, 3), ours
            truth, *made = (
                (v[hidden].astype(np.float32).clip(low, high) - low) / (high - low) for v in volumes
            )
            psnrs = [-10 * np.log10(np.mean((v - truth) ** 2, dtype=float)) for v in made]
            rows[f"{name}, {spacing[0]:.1f} mm, factor {factor}"] = [
                *psnrs,
                psnrs[2] - max(psnrs[:2]),
                *(ssim(v, truth) for v in made),
            ]
    columns = ["linear", "spline", "ours", "gain, dB", "linear SSIM", "spline SSIM", "our SSIM"]
    table = pd.DataFrame.from_dict(rows, "index", columns=columns)
    table.loc["mean"] = table.mean()
    protocol.show("PSNR and SSIM of generated slices", table, 3)


def pieces_of(mask):
    return ndimage.label(mask, np.ones((3, 3, 3)))


def score_veins(case, model):
    scan = thinned(case.image, 2)
    liver = np.any([layer == IRCADB_LIVER for layer in case.layers], 0)[: len(scan)]
    truth = np.any([np.isin(layer, IRCADB_VEINS) for layer in case.layers], 0)[: len(scan)] & liver
    thick, spacing = scan[::2], (2 * case.spacing[0], *case.spacing[1:])
    rows = {}
    for name, mask, degree in (
        ("generated slices", liver[::2], None),
        ("linear slices", liver[::2], 1),
        ("spline slices", liver[::2], 3),
        ("generated slices, no mask", None, None),
    ):
        given = degree and classical(thick, 2, degree).round().astype(thick.dtype)
        found = (
            slicefill.ducts(
                thick,
                spacing=spacing,
                axis=0,
                target="vessels",
                mask=mask,
                upsampled=given,
                model=model,
            )
            > 0
        )
        by_slice = [protocol.dice(a, b) for a, b in zip(found, truth, strict=True) if b.any()]
        rows[name] = {
            "Dice (F1)": protocol.dice(found, truth),
            "mean Dice of slices": np.mean(by_slice),
            "sensitivity": found[truth].mean(),
            "specificity in the liver": 1 - found[liver & ~truth].mean(),
            "pieces": pieces_of(found)[1],
        }
    protocol.show(f"Veins in the liver ({pieces_of(truth)[1]} pieces)", pd.DataFrame(rows).T, 3)


def score_tree(found, simulation):
    pieces, count = pieces_of(found)
    thin = (simulated_ducts.THIN, *simulation.spacing[1:])
    distances, _ = spatial.KDTree(np.argwhere(found) * thin).query(simulation.centreline * thin)
    return {
        "Dice": protocol.dice(found, simulation.ducts),
        "centreline found": np.mean(distances == 0),
        "within 2 mm": np.mean(distances <= 2),
        "breaks": np.count_nonzero(np.unique(pieces[simulation.ducts])) - 1,
        "pieces": count,
    }


def score_simulated(cases, model):
    rows = []
    for case in cases:
        for seed in SEEDS:
            made = simulated_ducts.simulate(
                hounsfield(case), case.layers[0] > 0, case.spacing, seed
            )
            for name, factor, mask, degree in (
                ("generated slices", 4, made.liver, None),
                ("linear slices", 4, made.liver, 1),
                ("thick slices alone", 1, made.liver, None),
                ("generated slices, no mask", 4, None, None),
            ):
                found = slicefill.ducts(
                    made.scan,
                    spacing=made.spacing,
                    axis=0,
                    factor=factor,
                    mask=mask,
                    upsampled=degree and classical(made.scan, factor, degree),
                    model=model,
                )
                nearest = (np.arange(len(made.ducts)) * factor + 2) // 4
                rows.append({"": name, **score_tree(found[nearest] > 0, made)})
    table = pd.DataFrame(rows).groupby("", sort=False).mean()
    protocol.show("Simulated ducts, from 5 mm slices", table, 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", choices=["slices", "veins", "simulated"])
    options = parser.parse_args()
    cases = {
        folder.name: read_case(folder)
        for folder in case_folders(options.corpus, "validation")
        if folder.parent.name in ("lits", "ircadb")
    }
    if options.only in (None, "slices"):
        score_slices(cases, options.model)
    if options.only in (None, "veins"):
        score_veins(cases["ircadb_17"], options.model)
    if options.only in (None, "simulated"):
        score_simulated([case for case in cases.values() if case.source == "lits"], options.model)


if __name__ == "__main__":
    main()
