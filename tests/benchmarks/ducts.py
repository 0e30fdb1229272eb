"""Scores `upsample` and `ducts` on lits and ircadb; all but the liver on validation scans."""

import argparse
import time
from pathlib import Path

import numpy as np
import obstructed_ducts
import pandas as pd
import protocol
import simulated_ducts
from scipy import interpolate, ndimage, spatial

import slicefill
from slicefill_train.corpus import case_folders, read_case

LOW, HIGH = -160, 240  # HU; lits holds this window as 0 to 255
IRCADB_VEINS, IRCADB_LIVER = (1, 2), 5
TUMOURS = {"lits": [2], "ircadb": [6, 7]}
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


def liver_of(case):
    if case.source == "lits":
        return case.layers[0] > 0
    return np.any([layer == IRCADB_LIVER for layer in case.layers], 0)


def thickened(case, mm):
    """The scan in HU, its liver and their spacing, on slices averaged to about that thickness."""
    merged = max(round(mm / case.spacing[0]), 1)
    count = len(case.image) // merged
    scan, liver = (
        it[: count * merged].reshape(count, merged, *it.shape[1:]).mean(1, np.float32)
        for it in (hounsfield(case), liver_of(case))
    )
    return scan, liver >= 0.5, (merged * case.spacing[0], *case.spacing[1:])


def score_livers(cases, model):
    """With no mask, so this also gives what is taken for ducts where none are dilated."""
    rows = {}
    for name, case in cases.items():
        for mm in sorted({max(round(it / case.spacing[0]), 1) for it in (1, 5)}):
            scan, liver, spacing = thickened(case, mm * case.spacing[0])
            (box,) = ndimage.find_objects(liver.astype("u1"))
            for extent, part in (("as given", np.s_[:]), ("cropped", box)):
                _, found = slicefill.ducts(
                    scan[part], spacing=spacing, axis=0, model=model, return_summary=True
                )
                rows[f"{name}, {spacing[0]:.1f} mm, {extent}"] = {
                    "Dice": protocol.dice(found.liver > 0, liver[part]),
                    "doubtful": int(found.report["liver"]["doubtful"]),
                    "ducts, mL": found.tree_mm3 / 1000,
                    "obstructions": len(obstructions(found)),
                }
    protocol.show("The liver", pd.DataFrame(rows).T, 3)


def obstructions(summary):
    return [it for it in summary.findings if it["code"] in ("stone", "interruption")]


def deepest_part(case):
    """A cube of about 80 mm, with the most liver and no tumour around its middle."""
    tumours = np.isin(case.layers, TUMOURS[case.source]).any(0)
    liver, steps = liver_of(case) & ~tumours, np.array(case.spacing)
    depth = ndimage.distance_transform_edt(np.pad(liver[:, ::4, ::4], 1), steps * (1, 4, 4))
    middle = (np.array(np.unravel_index(depth.argmax(), depth.shape)) - 1) * (1, 4, 4)
    halves = np.minimum(np.rint(40 / steps).astype(int), np.minimum(middle, liver.shape - middle))
    box = tuple(map(slice, middle - halves, middle + halves))
    return hounsfield(case)[box], case.spacing, liver_of(case)[box]


def random_duct(random, number):
    """A third run along the slices, a third across them, and the rest any way."""
    heading = random.normal(size=3) * [(0, 1, 1), (1, 0.01, 0.01), (1, 1, 1)][number % 3]
    return obstructed_ducts.Duct(
        tuple(heading),
        diameter=random.uniform(4, 12),
        blocked=random.choice([3, 4, 5, 8, 12]),
        stone=random.uniform(120, 400) if random.random() < 0.4 else None,
        height=random.uniform(-2.5, 2.5),
    )


def run_phantom(part, thickness, duct, model):
    made = obstructed_ducts.paint(*part[:2], thickness, duct)
    mask = part[2][((np.arange(len(made.scan)) + 0.5) * thickness / part[1][0]).astype(int)]
    options = {"spacing": made.spacing, "axis": 0, "model": model, "return_summary": True}
    return made, *slicefill.ducts(made.scan, mask, **options)


def score_obstructions(cases, model, seed, count=90):
    random, rows, parts = np.random.default_rng(seed), [], list(map(deepest_part, cases))
    for number in range(count):
        duct, part = random_duct(random, number), parts[number // 3 % len(parts)]
        thickness = 2.5 if part[1][0] < 2.5 and random.random() < 0.3 else 5
        made, labels, found = run_phantom(part, thickness, duct, model)
        near = [it for it in obstructions(found) if made.distance_to(it, 2) < duct.blocked / 2 + 5]
        kind = "interruption" if duct.stone is None else "stone"
        is_closed = not made.is_drawn_open(labels, 2)
        scores = {
            "count": 1,
            "reported, not drawn open": bool(near) and is_closed,
            "not drawn open": is_closed,
            "of the right kind": any(it["code"] == kind for it in near),
            "false reports": len(obstructions(found)) - len(near),
        }
        way = ("along the slices", "across the slices", "oblique")[number % 3]
        length = "3 or 4 mm long" if duct.blocked < 5 else "5 to 12 mm long"
        rows += [{"": group, **scores} for group in ("all", kind, way, length)]
    table = pd.DataFrame(rows).groupby("", sort=False).sum()
    protocol.show("Complete obstructions of ducts 4 to 12 mm wide", table, 0)


def score_contents(cases, model, count=9):
    rows = []
    for number, part in enumerate(list(map(deepest_part, cases)) * (count // len(cases))):
        heading, faint = np.random.default_rng(number).normal(size=3), np.median(part[0]) - 25
        for name, diameter, bile in (
            ("bile, 8 mm", 8, 10),
            ("bile, 20 mm", 20, 10),
            ("25 HU darker, 8 mm", 8, faint),
            ("air, 5 mm", 5, -1000),
            ("contrast agent of 500 HU, 8 mm", 8, 500),
        ):
            duct = obstructed_ducts.Duct(tuple(heading), diameter, bile=bile)
            made, labels, found = run_phantom(part, 5, duct, model)
            along, across = made.offsets(labels.shape, 2)
            trunk = (abs(along) < obstructed_ducts.ARM) & (across < diameter / 2)
            scores = {
                "found": np.mean(labels[trunk] == 1),
                "false reports": len(obstructions(found)),
            }
            rows.append({"": name, **scores})
    protocol.show("Open ducts", pd.DataFrame(rows).groupby("", sort=False).mean(), 2)


def time_ducts(cases, model):
    """Run with another release's package and library, to compare."""
    rows = {}
    for name, case in cases.items():
        scan, _, spacing = thickened(case, 5)
        times = []
        for _ in range(3):
            start = time.process_time()
            slicefill.ducts(scan, spacing=spacing, axis=0, model=model, threads=1, device="cpu")
            times.append(time.process_time() - start)
        rows[name] = {"CPU seconds": min(times)}
    protocol.show("`ducts` on 5 mm slices, with no mask", pd.DataFrame(rows).T, 2)


def pieces_of(mask):
    return ndimage.label(mask, np.ones((3, 3, 3)))


def score_veins(case, model):
    scan = thinned(case.image, 2)
    liver = liver_of(case)[: len(scan)]
    truth = np.any([np.isin(layer, IRCADB_VEINS) for layer in case.layers], 0)[: len(scan)] & liver
    thick, spacing = scan[::2], (2 * case.spacing[0], *case.spacing[1:])
    rows = {}
    for name, mask in (("with a mask", liver[::2]), ("with no mask", None)):
        options = {"spacing": spacing, "axis": 0, "target": "vessels", "model": model}
        found = slicefill.ducts(thick, mask, **options) == 1
        by_slice = [protocol.dice(a, b) for a, b in zip(found, truth, strict=True) if b.any()]
        rows[name] = {
            "Dice (F1)": protocol.dice(found, truth),
            "mean Dice of slices": np.mean(by_slice),
            "sensitivity": found[truth].mean(),
            "specificity in the liver": 1 - found[liver & ~truth].mean(),
            "pieces": pieces_of(found)[1],
        }
    protocol.show(f"Veins in the liver ({pieces_of(truth)[1]} pieces)", pd.DataFrame(rows).T, 3)


def score_tree(labels, reported, simulation):
    """The simulation counts its stones as duct. Bridges count only in joining pieces."""
    found, (pieces, count) = np.isin(labels, (1, 2)), pieces_of(labels)
    thin = (simulated_ducts.THIN, *simulation.spacing[1:])
    distances, _ = spatial.KDTree(np.argwhere(found) * thin).query(simulation.centreline * thin)
    stones = spatial.KDTree(np.argwhere(simulation.stones) * thin)
    return {
        "Dice": protocol.dice(found, simulation.ducts),
        "centreline found": np.mean(distances == 0),
        "within 2 mm": np.mean(distances <= 2),
        "breaks": np.count_nonzero(np.unique(pieces[simulation.ducts])) - 1,
        "pieces": count,
        "false reports": sum(stones.query(place)[0] > 4 for place in reported),
    }


def score_simulated(cases, model):
    rows = []
    for case_name, case in cases.items():
        for seed in SEEDS:
            made = simulated_ducts.simulate(
                hounsfield(case), case.layers[0] > 0, case.spacing, seed
            )
            options = {"spacing": made.spacing, "axis": 0, "model": model, "return_summary": True}
            found, summary = slicefill.ducts(made.scan, made.liver, factor=4, **options)
            reported = [np.multiply(it["at"], summary.spacing) for it in obstructions(summary)]
            scores = score_tree(found, reported, made)
            rows += [{"": name, **scores} for name in (case_name, "mean")]
    table = pd.DataFrame(rows).groupby("", sort=False).mean()
    protocol.show("Simulated ducts, from 5 mm slices", table, 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="of obstructions; 0 guided the tuning")
    names = ["slices", "veins", "simulated", "obstructions", "contents", "livers", "time"]
    parser.add_argument("--only", choices=names, nargs="+", default=names)
    options = parser.parse_args()

    def split(name):
        folders = case_folders(options.corpus, name)
        return {it.name: read_case(it) for it in folders if it.parent.name in ("lits", "ircadb")}

    cases, model = split("validation"), options.model
    scorers = {
        "slices": lambda: score_slices(cases, model),
        "veins": lambda: score_veins(cases["ircadb_17"], model),
        "simulated": lambda: score_simulated(
            {name: it for name, it in cases.items() if it.source == "lits"}, model
        ),
        "obstructions": lambda: score_obstructions(list(cases.values()), model, options.seed),
        "contents": lambda: score_contents(list(cases.values()), model),
        "livers": lambda: score_livers(cases | split("train"), model),
        "time": lambda: time_ducts(cases, model),
    }
    for name in options.only:
        scorers[name]()


if __name__ == "__main__":
    main()
