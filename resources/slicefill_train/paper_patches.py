"""Training patches for `deep-paper`, cut by the C library from a corpus's CT sources."""

from collections import Counter

import numpy as np

from slicefill.sampling import nominal_hounsfield, samples

from .corpus import Case, Corpus, case_folders, read_case, stretches

METHOD = "deep-paper"
INSIDE = 1000  # the value of a mask, and of water, in a patch

# Between drawn slices: mostly the paper's 4, with some of the gaps that its other rules cover.
STEPS = (2, 3, 3, 4, 4, 4, 4, 4, 4, 6)


def cut_patches(case: Case, mask: np.ndarray, drawn_slices: np.ndarray) -> list[np.ndarray]:
    """Patches as [plane, row, column, (image, drawn contours, true mask)], in 16-bit integers."""
    assert case.image is not None
    span = slice(drawn_slices[0], drawn_slices[-1] + 1)
    truth, kept = mask[span], (drawn_slices - drawn_slices[0]).tolist()
    drawn = np.zeros(truth.shape, np.uint8)
    drawn[kept] = truth[kept]
    # Shown as water in air, the truth gets exactly the image's crop and duplication of slices.
    inputs, targets = (
        samples(drawn, image, spacing=case.spacing, method=METHOD, slices=kept)
        for image in (case.image[span], np.where(truth, 0, -INSIDE).astype(np.int16))
    )
    return [
        np.concatenate([given.values, wanted.values[..., :1]], axis=-1).round().astype(np.int16)
        for given, wanted in zip(inputs, targets, strict=True)
    ]


def _draw_from_case(case: Case, count: int, random: np.random.Generator) -> list[np.ndarray]:
    masks = [layer == label for layer in case.layers for label in np.unique(layer[layer > 0])]
    runs = [
        (mask, run[0], run[-1])
        for mask in masks
        for run in stretches(np.flatnonzero(mask.any(axis=(1, 2))))
    ]
    patches: list[np.ndarray] = []
    while runs and len(patches) < count:
        mask, first, last = runs[random.integers(len(runs))]
        step = random.choice(STEPS)
        # One hidden slice is laid out differently when its structure has no third drawn slice.
        offsets = step * np.arange(random.integers(2, 4) if step == 2 else 2)
        # Gaps that stick out are moved in, so that a structure's difficult ends come up often.
        start = np.clip(random.integers(first - 1, last), first, max(first, last - offsets[-1]))
        patches += cut_patches(case, mask, np.unique(np.minimum(start + offsets, last)))
    return patches


def _is_ct(case: Case) -> bool:
    if case.image is None:
        return False
    return case.intensity == "HU" if case.intensity else nominal_hounsfield(case.image) == (1, 0)


def draw_patches(corpus: Corpus, per_source: int, random: np.random.Generator) -> list[np.ndarray]:
    """About `per_source` patches from the training split of each source in Hounsfield units."""
    folders = case_folders(corpus, "train")
    listed, used = Counter(folder.parent.name for folder in folders), Counter[str]()
    patches = []
    for case in filter(_is_ct, map(read_case, folders)):
        patches += _draw_from_case(case, -(-per_source // listed[case.source]), random)
        used[case.source] += 1
    if not patches:
        raise SystemExit(f"{corpus}: no CT in Hounsfield units has contours to train on")
    print(f"{len(patches)} patches from the cases of {dict(used)}", flush=True)
    return patches
