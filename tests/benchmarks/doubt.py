"""Whether `deep`'s doubt finds its errors, and whether its suggested slices save drawing."""

import heapq

import numpy as np
import pandas as pd
import protocol

import slicefill

BUDGETS = np.arange(0.6, 1.21, 0.05)  # drawn slices, as a share of every fourth


class Drawing:
    """One structure, filled from the slices drawn so far."""

    def __init__(self, mask, image, spacing, every):
        self.mask, self.image, self.spacing = mask, image, spacing
        self.slices = protocol.drawn_slices(mask, every)
        self.refill()

    def refill(self):
        drawn = protocol.keep(self.mask, self.slices)
        self.filled, self.report = slicefill.fill(
            drawn, self.image, spacing=self.spacing, axis=0, return_report=True
        )
        self.dice = protocol.dice(self.filled, self.mask)

    def slice_errors(self):
        for index, doubt in self.report.labels[1].doubt[0].items():
            if self.mask[index].any():
                yield doubt, 1 - protocol.dice(self.filled[index], self.mask[index])


def follow_suggestions(drawings, budgets):
    """Each structure's Dice at each budget, always drawing the case's most promising slice."""

    def entry(index):
        suggested = drawings[index].report.next_slice
        return -(suggested.dice_gain if suggested else 0), index

    queue = sorted(map(entry, range(len(drawings))))
    for budget in budgets:
        while sum(len(drawing.slices) for drawing in drawings) < round(budget) and queue[0][0]:
            drawing = drawings[queue[0][1]]
            suggested = drawing.report.next_slice.slice
            if suggested in drawing.slices:  # looked at before, and empty
                heapq.heapreplace(queue, (0, queue[0][1]))
                continue
            drawing.slices.append(suggested)
            drawing.refill()
            heapq.heapreplace(queue, entry(queue[0][1]))
        yield sum(len(drawing.slices) for drawing in drawings), sum(d.dice for d in drawings)


def main():
    errors, even, guided = {}, {}, {}
    for case in protocol.cases(protocol.arguments(__doc__).parse_args()):
        found = [s for s in protocol.structures(case) if protocol.drawn_slices(s[0], 4)]
        drawings = [Drawing(*structure, case.spacing, 4) for structure in found]
        if not drawings:
            continue
        errors.setdefault(case.source, []).extend(e for d in drawings for e in d.slice_errors())
        count = sum(len(drawing.slices) for drawing in drawings)
        even.setdefault(case.source, []).append((count, sum(d.dice for d in drawings)))
        sparse = [Drawing(*structure, case.spacing, 8) for structure in found]
        guided.setdefault(case.source, []).append(list(follow_suggestions(sparse, BUDGETS * count)))

    table = {}
    for source, pairs in errors.items():
        by_doubt = np.array(sorted(pairs, reverse=True))[:, 1]
        slices, dices = np.sum(guided[source], axis=0).T
        even_slices, even_dice = np.sum(even[source], axis=0)
        needed = np.interp(even_dice, np.maximum.accumulate(dices), slices)
        table[source] = {
            "error in the most doubtful fifth": by_doubt[: len(pairs) // 5].sum() / by_doubt.sum(),
            "slices needed": needed / even_slices,
        }
    table = pd.DataFrame(table).T
    table.loc["mean"] = table.mean()
    protocol.show("Shares", table, 2)


if __name__ == "__main__":
    main()
