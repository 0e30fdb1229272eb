"""Trains or fine-tunes the network of `--extend`."""

import argparse
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch.nn import functional

from slicefill.sampling import features_version

from ..deep.fields import Random
from ..deep.structures import Structures
from ..export import export
from ..optimiser import Optimiser
from ..runs import Run, add_common_arguments, positive, positive_number, start_from
from .examples import Examples, Walk
from .network import PLANES, STATE, Network

METHOD = "extend"
KEPT_WALKS, USES = 6000, 2  # how often one is learnt from, on average and differently turned
BATCHES = 2  # in a step, each of one window size and on a thread of its own
REPORT_EVERY = 100  # steps
GONE = -1  # the logit under which all of a slice must be for a walk to stop


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)
    add = parser.add_argument
    add("--steps", type=positive, default=2200, help="in all")
    add("--rate", type=positive_number, default=3e-3, help="at most")
    add("--pixels", type=positive, default=28000, help="of the windows in one step")
    add("--extra", type=int, default=100, help="generated and thresholded structures to keep")
    add("--hold-out", type=int, default=0, help="keep back every so-manyth case of each source")


def _turned(random: Random, planes: torch.Tensor) -> torch.Tensor:
    planes = planes.transpose(1, 2) if random.random() < 0.5 else planes
    return planes.flip([axis for axis in (1, 2) if random.random() < 0.5]).float()


def loss_of(network: Network, random: Random, walks: list[Walk], device: str) -> torch.Tensor:
    """The network walks on its own outputs, until both it and the body have ended."""
    planes = [_turned(random, walk.planes).to(device) for walk in walks]
    state = torch.zeros(len(walks), *planes[0].shape[1:3], STATE, device=device).permute(0, 3, 1, 2)
    total, going, step = torch.zeros((), device=device), list(range(len(walks))), 0
    while going:
        given = torch.stack([planes[i][step] for i in going]).permute(0, 3, 1, 2)
        constants = torch.stack([walks[i].constants[step] for i in going]).to(device)
        state = network.step(given[:, :PLANES], constants[..., None, None], state)
        losses = functional.binary_cross_entropy_with_logits(
            state[:, 0], given[:, PLANES], reduction="none"
        )
        total = total + losses.sum((1, 2)) @ losses.new_tensor([walks[i].weight for i in going])
        step, seen = step + 1, (state[:, 0].amax((1, 2)) > GONE).tolist()
        kept = [
            place
            for place, i in enumerate(going)
            if step < len(planes[i]) and (seen[place] or step < walks[i].length)
        ]
        going, state = [going[place] for place in kept], state[kept]
    return total


def _batch(random: Random, pool: deque[Walk], pixels: int) -> list[Walk]:
    """Of one size, chosen so that every walk is as likely to be used."""
    sides = np.array([walk.planes.shape[1] for walk in pool])
    side = random.choice(sides, p=sides**2 / (sides**2).sum())
    return [pool[i] for i in random.choice(np.flatnonzero(sides == side), -(-pixels // side**2))]


def _gradients(
    network: Network, random: Random, walks: list[Walk], device: str
) -> tuple[float, tuple[torch.Tensor, ...]]:
    loss = loss_of(network, random, walks, device)
    return loss.item(), torch.autograd.grad(loss, list(network.parameters()))


def _make(examples: Examples, pool: deque[Walk], owed: float) -> float:
    """Adds at least `owed` walks, and returns how many are then owed."""
    while owed > 0:
        made = examples.make()
        pool.extend(made)
        owed -= len(made)
    return owed


def _prepare_thread() -> None:
    torch.set_flush_denormal(True)
    torch.set_num_threads(1)  # the tensors are too small to share out


def run(options: argparse.Namespace) -> None:
    _prepare_thread()
    torch.manual_seed(options.seed)
    network = Network()
    start_from(options, METHOD, network)
    network.to(options.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(network, options.rate, plain=[network.head.weight, network.direct.weight])
    steps = Run(
        options,
        options.steps,
        {"start": options.start, "hold_out": options.hold_out},
        {"network": network, "optimiser": optimiser},
        lambda: export(network, options.output, METHOD, features_version(METHOD)),
    )
    structures = Structures(options.corpus, max(options.extra, 0), 1, max(options.hold_out, 0))
    examples = Examples(structures, [options.seed, steps.step])
    print("bodies:", {name: len(found) for name, found in examples.bodies.items()}, flush=True)
    pool, losses = deque[Walk](maxlen=KEPT_WALKS), []
    owed = _make(examples, pool, options.pixels / 50)
    with ThreadPoolExecutor(BATCHES, initializer=_prepare_thread) as threads:
        for step in steps:
            batches = [
                _batch(examples.random, pool, options.pixels // BATCHES) for _ in range(BATCHES)
            ]
            pending = [
                threads.submit(_gradients, network, random, walks, options.device)
                for random, walks in zip(examples.random.spawn(BATCHES), batches, strict=True)
            ]
            count = sum(map(len, batches))
            owed = _make(examples, pool, owed + count / USES)
            step_losses, gradients = zip(*(future.result() for future in pending), strict=True)
            for weights, *parts in zip(network.parameters(), *gradients, strict=True):
                weights.grad = torch.stack(parts).sum(0) / count
            optimiser.set_rate(steps.rate)
            optimiser.step()
            losses.append(sum(step_losses) / count)
            if step % REPORT_EVERY == 0:
                print(f"step {step}, {steps.trained:.0f} s; loss {np.mean(losses):.3f}", flush=True)
                losses.clear()
