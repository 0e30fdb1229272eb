"""What the benchmarks share: the cases, the thinning and the tables."""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage

from slicefill_train.corpus import case_folders, even_slices, read_case


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--limit", type=int, help="cases per source")
    return parser


def cases(options):
    seen = []
    for folder in case_folders(options.corpus, options.split):
        seen.append(folder.parent)
        if not options.limit or seen.count(folder.parent) <= options.limit:
            yield read_case(folder)


def structures(case):
    """Each structure alone, as (mask, image), with room around it."""
    for layer in case.layers:
        for label, box in enumerate(ndimage.find_objects(layer), start=1):
            if box and box[0].stop - box[0].start >= 5:
                box = tuple(slice(max(side.start - 24, 0), side.stop + 24) for side in box)
                yield layer[box] == label, None if case.image is None else case.image[box]


def drawn_pieces(mask, every):
    return even_slices(np.flatnonzero(mask.any(axis=(1, 2))), every)


def drawn_slices(mask, every):
    return [int(index) for piece in drawn_pieces(mask, every) for index in piece]


def keep(mask, slices):
    kept = np.zeros_like(mask)
    kept[slices] = mask[slices]
    return kept


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def geometric_mean(values):
    return np.exp(np.log(values).mean(axis=0))


def show(title, table, digits=3):
    print(f"\n{title}\n\n{table.round(digits).to_string()}", flush=True)
