"""Refills through the library, which tells filled slices from edited ones by its own checksums."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

import slicefill

from .patch import Patch


def refill(
    labels: np.ndarray, batch: Sequence[tuple[Patch, list[dict]]], **options: Any
) -> tuple[np.ndarray, list[dict]]:
    """Paints masks with recorded axes as labels 1, 2, ..., fills, and returns each one's report."""
    records = []
    for label, (mask, axes) in enumerate(batch, 1):
        mask.paint(labels, label)
        if axes:
            records.append({"label": label, "axes": axes})
    filled, report = slicefill.fill(
        labels,
        label=range(1, len(batch) + 1),
        refill=json.dumps({"version": 1, "size": labels.shape[::-1], "labels": records}),
        return_report=True,
        **options,
    )
    entries = {entry["label"]: entry for entry in json.loads(report.json)["labels"]}
    erased = {"axes": [], "notes": ["nothing is drawn"], "causes": [{"code": "no-gaps"}]}
    return filled, [entries.get(label, erased) for label in range(1, len(batch) + 1)]


def drawn_only(
    mask: Patch, axes: list[dict], shape: Sequence[int], **options: Any
) -> tuple[np.ndarray, list[dict]]:
    """A refill that declines every gap."""
    labels = np.zeros(shape, np.uint8)
    drawn, (entry,) = refill(labels, [(mask, axes)], method="sbi", only=lambda *_: False, **options)
    return drawn, entry["axes"]
