"""Trains the network with which `ducts` finds the liver."""

import argparse
import json
from itertools import product
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from .. import corpus
from ..case_files import intensities, read_volume
from ..export import export
from ..optimiser import Optimiser
from ..runs import (
    WARM_UP,
    Run,
    add_common_arguments,
    positive,
    positive_number,
    start_from,
    starting_model,
)
from .command import label
from .liver_examples import Body, body_of, example, resampled
from .liver_network import LiverFinder
from .loss import region_loss
from .network import FEATURES_VERSION, METHOD
from .scans import hounsfield_of, labelled

STEPS, BATCH = 15000, 2
SHOW_EVERY = 200
DESCENT = 0.5  # the share of a run over which the rate falls to zero
LABELLING_AT = 0.5, 0.75  # shares of the run
WITHOUT_LIVER = 0.06  # the share of examples
MOST_WITHOUT_LIVER = 8  # scans of each source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)
    add = parser.add_argument
    add("--base", default="shipped", metavar="MODEL", help="whose other networks are copied")
    add("--steps", type=positive, default=STEPS, help="in all")
    add("--rate", type=positive_number, default=3e-3, help="the highest learning rate")
    add(
        "--liver",
        type=label,
        nargs="+",
        default=["lits:1"],
        metavar="[SOURCE:]LABEL",
        help="with its tumours",
    )
    add(
        "--no-liver",
        nargs="*",
        default=["openkbp", "sarcoma_ct"],
        metavar="SOURCE",
        help="CT of other parts of the body",
    )
    add(
        "--unlabelled",
        type=Path,
        nargs="*",
        default=[],
        metavar="SCAN",
        help="abdomens, which the network labels for itself as it learns",
    )
    add("--limits", type=Path, metavar="FILE.json", help="rough borders of the liver in those")


def _labelled_bodies(options: argparse.Namespace) -> tuple[list[Body], list[Body]]:
    """Those with a liver, and those without."""
    livers, others = list[Body](), list[Body]()
    room = dict.fromkeys(options.no_liver, MOST_WITHOUT_LIVER)
    sources = {name.rpartition(":")[0] for name in options.liver}
    for folder in corpus.case_folders(options.corpus):
        source = folder.parent.name
        if not room.get(source) and not sources & {source, ""}:
            continue
        case = corpus.read_case(folder, need_labels=False)
        if case.image is None:
            continue
        image, extent = (
            hounsfield_of(case.image, "cpu"),
            np.multiply(case.image.shape, case.spacing),
        )
        if room.get(source):
            room[source] -= 1
            others.append(body_of(image, torch.zeros(1, 1, 1), extent))
        elif (liver := labelled(case, options.liver, "cpu")) is not None:
            livers.append(body_of(image, liver, extent))
    if not livers:
        raise SystemExit(f"{options.corpus}: no scan has a label that --liver names")
    return livers, others


def allowed_by(borders: dict[str, list[list[int]]], shape: tuple[int, ...]) -> torch.Tensor:
    """1 in the columns before a border, which a few slices give as [row, column] points."""
    slices, rows = sorted(map(int, borders)), np.arange(shape[1])
    columns = [np.interp(rows, *np.transpose(borders[str(at)])) for at in slices]
    ends = [np.interp(np.arange(shape[0]), slices, row, 0, 0) for row in np.transpose(columns)]
    return torch.from_numpy(np.arange(shape[2]) < np.transpose(ends)[..., None]).float()


def _unlabelled_body(path: Path, limits: Path | None) -> Body:
    """Its liver is wherever one may be."""
    volume = read_volume(path)
    extent = np.multiply(volume.GetSize(), volume.GetSpacing())[::-1]
    image, allowed = hounsfield_of(intensities(volume, path), "cpu"), torch.ones(1, 1, 1)
    try:
        for name, borders in json.loads(limits.read_bytes()).items() if limits else ():
            if path.match(name):
                allowed = allowed_by(borders, image.shape)
    except (ValueError, TypeError, AttributeError) as cause:
        raise SystemExit(f"{limits}: it does not hold borders of livers: {cause}") from None
    return body_of(image, allowed, extent)


@torch.no_grad()
def model_labelled(network: LiverFinder, body: Body) -> Body:
    """By the largest piece of the mean over all its mirror images."""
    image, allowed = (resampled(it, body.extent, network.VOXEL) for it in body.volume[:2])
    padding = [n for size in image.shape[::-1] for n in (0, -size % 16)]
    padded = functional.pad((image - network.CENTRE) / network.UNIT, padding, value=network.OUTSIDE)
    padded, logits = padded.to(next(network.parameters()).device), torch.zeros_like(padded)
    for mirrored in product((0, 1), repeat=3):
        axes = np.flatnonzero(mirrored).tolist()
        logits += network(padded.flip(axes)[None, None])[0, 0].flip(axes).cpu() / 8
    logits = logits[tuple(map(slice, image.shape))].where(allowed > 0.5, -4)
    pieces, _ = ndimage.label(ndimage.binary_opening(logits > 0, iterations=1))
    largest = pieces == np.bincount(pieces.ravel(), minlength=2)[1:].argmax() + 1
    liver = (3 * logits).sigmoid() * torch.from_numpy(
        ndimage.binary_dilation(largest, iterations=2)
    )
    liver = liver.maximum(
        torch.from_numpy(ndimage.binary_erosion(ndimage.binary_fill_holes(liver > 0.5)))
    )
    return body_of(body.volume[0], liver, body.extent)


def run(options: argparse.Namespace) -> None:
    torch.manual_seed(options.seed)
    torch.set_flush_denormal(True)
    network = LiverFinder()
    base = starting_model(argparse.Namespace(start=options.base, output=options.output), METHOD)
    assert base is not None
    livers, others = _labelled_bodies(options)
    unlabelled = [_unlabelled_body(path, options.limits) for path in options.unlabelled]
    start_from(options, METHOD, {network.GRAPH: network})
    network.to(options.device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    optimiser = Optimiser(network, options.rate, plain=network.body.last.parameters())
    steps = Run(
        options,
        options.steps,
        {key: getattr(options, key) for key in ("start", "liver", "no_liver")},
        {"network": network, "optimiser": optimiser},
        lambda: export({network.GRAPH: network}, options.output, METHOD, FEATURES_VERSION, base),
    )
    taught, labellings, total = livers, 0, 0.0
    for step in steps:
        if (due := sum(share <= steps.progress for share in LABELLING_AT)) > labellings:
            taught, labellings = livers + [model_labelled(network, it) for it in unlabelled], due
        random = np.random.default_rng([options.seed, step])
        pools = [
            others if others and random.random() < WITHOUT_LIVER else taught for _ in range(BATCH)
        ]
        batch = torch.stack([example(random, pool[random.integers(len(pool))]) for pool in pools])
        inputs, answers, weights = batch.to(options.device).split(1, 1)
        loss = region_loss(*(x.flatten(2, 3) for x in (network(inputs), answers, weights))).sum()
        loss.backward()
        optimiser.set_rate(min(step / WARM_UP, 1, (1 - steps.progress) / DESCENT))
        optimiser.step()
        total += loss.item()
        if step % SHOW_EVERY == 0:
            print(f"step {step}, {steps.trained:.0f} s: loss {total / SHOW_EVERY:.3f}", flush=True)
            total = 0.0
