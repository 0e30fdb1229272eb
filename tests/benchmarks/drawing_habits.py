"""Real structures drawn as one label, beside the same contours with a label for each structure."""

import numpy as np
import pandas as pd
import protocol

import slicefill
from slicefill_train.planner import habits, scenes


def measure(drawing, method):
    given = {"spacing": drawing.spacing, "method": method, "return_report": True}
    drawn, truth = drawing.owners > 0, drawing.truth > 0
    filled, report = slicefill.fill(drawn, drawing.image, **given)
    has_finding = any(each.code != "no-scan" for each in report.findings)
    if not (truth & ~drawn).any():
        return np.nan, np.nan, (filled & ~drawn).sum() > 0.01 * truth.sum(), has_finding
    apart = np.where(drawing.owners == habits.ACCIDENT, 0, drawing.owners)
    told = slicefill.fill(apart, drawing.image, join=range(1, apart.max() + 1), **given)[0] > 0
    own, best = (protocol.dice(mask & ~drawn, truth & ~drawn) for mask in (filled, told))
    return own, best, own < best - 0.1, has_finding


def main():
    parser = protocol.arguments(__doc__)
    parser.add_argument("--method", default="smooth")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    random, rows = np.random.default_rng(options.seed), []
    for case in protocol.cases(options):
        structures = scenes.structures_in(case.layers[0])
        for habit in habits.HABITS if structures else ():
            drawing = habits.draw(random, scenes.real_scene(random, case, structures), habit)
            if drawing.owners.any():
                rows.append((habit.__name__.strip("_"), *measure(drawing, options.method)))
    rows = pd.DataFrame(rows, columns=["habit", "dice", "told", "broken", "finding"])
    table = rows.groupby("habit", sort=False).mean()
    protocol.show(f"{len(rows)} drawings", table)
    print(f"{(rows.broken & rows.finding).sum()} of {rows.broken.sum()} broken ones have a finding")


if __name__ == "__main__":
    main()
