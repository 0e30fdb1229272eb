"""Trains the W-shaped Net, which `upsample` and `ducts` use."""

import argparse
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from .. import corpus
from ..export import export
from ..optimiser import Optimiser, Replayed
from ..runs import Run, add_common_arguments, positive, positive_number, start_from, starting_model
from .examples import Examples
from .loss import losses
from .network import FEATURES_VERSION, METHOD, PRESETS, WShapedNet
from .scans import Names, gather

STEPS, SHOW_EVERY = 20000, 500
SCENES = 40  # painted parts of livers that are held at once
INTERPOLATION_WEIGHT = 4  # so that generated slices are true, before they are easy to segment
RECIPE = ("preset", "no_lstm", "no_ssim", "only", "start", "liver", "tumours", "ducts", "vessels")


def label(text: str) -> str:
    if not re.fullmatch(r"(.+:)?[1-9][0-9]*", text):
        raise ValueError(text)
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)
    add = parser.add_argument
    add("--preset", choices=PRESETS, default="compact", help="the network's size")
    add("--steps", type=positive, help=f"in all; without --minutes, {STEPS}")
    add(
        "--groups", type=positive, help="of 8 crops with answers, in a step; 2 on a GPU, 1 on a CPU"
    )
    add("--rate", type=positive_number, default=1.5e-3, help="the highest learning rate")
    for name, default, meaning in (
        ("liver", ["lits:1"], "the liver"),
        ("tumours", ["lits:2"], "tumours, which are not to be taken for vessels"),
        ("ducts", [], "ducts; a liver without them gets painted ones"),
        ("vessels", ["msd_hepaticvessel_labels:1"], "vessels; otherwise a threshold finds them"),
    ):
        add(
            f"--{name}",
            type=label,
            nargs="*",
            default=default,
            metavar="[SOURCE:]LABEL",
            help=meaning,
        )
    add("--no-lstm", action="store_true", help="leave out the ConvLSTM")
    add("--no-ssim", action="store_true", help="do not weigh the slices' losses by SSIM")
    add("--only", choices=["interpolator", "segmenter"], help="train one part, and keep the other")


def _examples(options: argparse.Namespace, random: np.random.Generator) -> Examples:
    names = Names(options.liver, options.tumours, options.ducts, options.vessels)
    with ThreadPoolExecutor(4) as pool:
        cases = pool.map(
            partial(corpus.read_case, need_labels=False), corpus.case_folders(options.corpus)
        )
        stock = gather(cases, names, options.device)
    if not stock.scans and not stock.abdomens:
        raise SystemExit(f"{options.corpus}: no case has an image")
    if options.only == "interpolator":
        return Examples(stock, random, scenes=0)
    if options.ducts and all(liver.ducts is None for liver in stock.livers):
        raise SystemExit(f"{options.corpus}: no scan has a label that --ducts names")
    if not stock.livers:
        raise SystemExit(
            f"{options.corpus}: no scan has a label that --liver, --ducts or --vessels names; "
            "--only interpolator needs none"
        )
    livers = sum(liver.mask is not None for liver in stock.livers)
    ducts = sum(liver.ducts is not None for liver in stock.livers)
    print(f"{len(stock.scans + stock.abdomens)} scans: {livers} with a liver, {ducts} with ducts")
    return Examples(stock, random, SCENES)


def _at_the_ends(network: WShapedNet) -> Iterable[torch.nn.Parameter]:
    """Weights that give kernels and logits, for which Muon's steps are too even."""
    for name, weights in network.named_parameters():
        if "head" in name or ".last." in name:
            yield weights


def run(options: argparse.Namespace) -> None:
    if options.only == "segmenter" and options.start is None:
        raise SystemExit("--only segmenter needs --from, for a trained interpolator")
    torch.manual_seed(options.seed)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    network = WShapedNet(options.preset, lstm=not options.no_lstm)
    start_from(options, METHOD, network.parts())
    start = starting_model(options, METHOD)  # its liver finder is kept
    network.to(options.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for name, part in network.named_children():
        if options.only not in (None, name):
            part.requires_grad_(False).eval()
    optimiser = Optimiser(network, options.rate, plain=_at_the_ends(network))
    steps = Run(
        options,
        options.steps or (None if options.minutes else STEPS),
        {key: getattr(options, key) for key in RECIPE},
        {"network": network, "optimiser": optimiser},
        lambda: export(network.parts(), options.output, METHOD, FEATURES_VERSION, start),
    )
    examples = _examples(options, np.random.default_rng([options.seed, steps.step]))
    groups = options.groups or (2 if options.device == "cuda" else 1)
    plain_groups = 0 if options.only == "segmenter" else groups * 3 // 2
    batch = examples.take(groups, plain_groups)
    totals, count = torch.zeros(4, device=options.device), 0

    def learn() -> None:
        found = losses(network, batch, weigh_by_ssim=not options.no_ssim)
        ((INTERPOLATION_WEIGHT * found[0] + found[1]) / 2).backward()
        optimiser.step()
        totals.add_(found.detach())

    replayed = Replayed(learn, options.device)
    for step in steps:
        optimiser.set_rate(steps.rate)
        replayed()
        for kept, new in zip(batch, examples.take(groups, plain_groups), strict=True):
            kept.copy_(new)
        count += 1
        if step % SHOW_EVERY == 0 or step == 20:
            slices, _, ducts, vessels = (totals / count).tolist()
            print(
                f"step {step}, {steps.trained:.0f} s: {slices:.3f} of linear's loss; "
                f"ducts {ducts:.3f}, vessels {vessels:.3f}",
                flush=True,
            )
            totals.zero_()
            count = 0
