"""Trains or fine-tunes `deep`, the default contour interpolator."""

import argparse
import time
from contextlib import closing

import torch

from ..optimiser import Replayed
from ..runs import Run, add_common_arguments, cores, positive, positive_number, start_from
from .examples import Examples
from .network import PRIOR, Network
from .pool import Pool
from .structures import Structures
from .training import METHOD, Learner, Marking

STEPS, RATE = 30000, 2e-3
TUNING_STEPS, TUNING_RATE = 3000, 5e-4
REPORT_EVERY = 30  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)
    add = parser.add_argument
    add("--steps", type=positive, help=f"in all: {STEPS}, or {TUNING_STEPS} with --from")
    add("--rate", type=positive_number, help=f"at most: {RATE}, or {TUNING_RATE} with --from")
    add("--pixels", type=positive, default=98304, help="in one step")
    add("--dice", type=float, default=2, help="the weight of the Dice loss")
    add("--widths", type=positive, nargs=4, default=[32, 32, 64, 96], help="channels, finest first")
    add("--blocks", type=int, nargs=3, default=[1, 1, 2], help="residual blocks on the way down")
    add("--teacher", type=positive, nargs=4, help="the widths of a larger network to learn from")
    add("--extra", type=int, default=100, help="generated and thresholded structures to keep")
    add("--processes", type=positive, default=min(cores(), 16), help="cores to use")


def make_learners(options: argparse.Namespace) -> dict[str, Learner]:
    """By the prefix of their names in a checkpoint, in the order in which they take a step."""
    network = Network(options.widths, options.blocks)
    start_from(options, METHOD, network)
    rate = options.rate or (TUNING_RATE if options.start else RATE)
    learners = {}
    if options.teacher:
        if any(wide < own for wide, own in zip(options.teacher, options.widths, strict=True)):
            raise SystemExit(f"--teacher must be at least as wide as --widths, {options.widths}")
        larger = Network(options.teacher, [count + 1 for count in options.blocks])
        larger.grow_from(network)
        output = options.output.with_stem(f"{options.output.stem}-teacher")
        learners["teacher_"] = Learner(larger, output, options.device, rate, None)
    learners[""] = Learner(network, options.output, options.device, rate, learners.get("teacher_"))
    return learners


def _start_run(options: argparse.Namespace, learners: dict[str, Learner]) -> Run:
    def save() -> None:
        for learner in learners.values():
            learner.save()

    steps = options.steps or (None if options.minutes else TUNING_STEPS if options.start else STEPS)
    recipe = {name: vars(options)[name] for name in ("widths", "blocks", "teacher", "start")}
    parts = {
        prefix + part: getattr(learner, part)
        for prefix, learner in learners.items()
        for part in ("network", "optimiser")
    }
    return Run(options, steps, recipe, parts, save)


def _report(run: Run, pool: Pool, learners: list[Learner], smooth_error: torch.Tensor) -> None:
    shares = ", ".join(f"{it.output.stem} {it.error / smooth_error:.3f}" for it in learners)
    print(
        f"step {run.step}, {run.trained:.0f} s, {run.progress:.0%} done, "
        f"{pool.drawn / pool.made:.1f} uses of an example; share of smooth's error: {shares}",
        flush=True,
    )
    for total in (smooth_error, *(learner.error for learner in learners)):
        total.zero_()


def run(options: argparse.Namespace) -> None:
    torch.set_flush_denormal(True)
    torch.manual_seed(options.seed)
    # On a CPU, a step costs about three times as much as making its examples.
    threads = 1 if options.device == "cuda" else max(3 * options.processes // 4, 1)
    workers = max(options.processes - threads, 1)
    torch.set_num_threads(threads)
    named = make_learners(options)
    steps, learners = _start_run(options, named), list(named.values())
    structures = Structures(options.corpus, max(options.extra, 0), options.processes)
    print("structures:", {name: len(found) for name, found in structures.drawn.items()}, flush=True)
    examples = Examples(structures, [options.seed, steps.step], options.pixels // 2)
    smooth_error = torch.zeros((), device=options.device)

    def learn() -> None:
        markings = [Marking(batch) for batch in pool.draw()]
        for marking in markings:
            smooth_error.add_(marking.error(marking.features[:, PRIOR] < 0))
        for learner in learners:
            learner.step(markings, options.dice)

    with closing(Pool(examples, workers, options.pixels, options.device)) as pool:
        step, reported = Replayed(learn, options.device), time.monotonic()
        for _ in steps:
            if time.monotonic() - reported > REPORT_EVERY:
                _report(steps, pool, learners, smooth_error)
                reported = time.monotonic()
            pool.refresh()
            for learner in learners:
                learner.optimiser.set_rate(steps.rate)
            step()
        if smooth_error:
            _report(steps, pool, learners, smooth_error)
