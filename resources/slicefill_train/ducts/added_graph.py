"""What the trainers of the two 3D networks share: each adds one graph to a model of `ducts`."""

import argparse
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save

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
from .network import FEATURES_VERSION, METHOD
from .volume_networks import LiverFinder, LumenFinder

SHOW_EVERY = 200
DESCENT = 0.5  # the share of a run over which the rate falls to zero


def add_arguments(parser: argparse.ArgumentParser, steps: int) -> None:
    add_common_arguments(parser)
    add = parser.add_argument
    add("--base", default="shipped", metavar="MODEL", help="whose other networks are copied")
    add("--steps", type=positive, default=steps, help="in all")
    add("--rate", type=positive_number, default=3e-3, help="the highest learning rate")


def base_model(options: argparse.Namespace) -> Path:
    path = starting_model(argparse.Namespace(start=options.base, output=options.output), METHOD)
    assert path is not None
    return path


def _contents(path: Path) -> tuple[dict[str, str], dict[str, torch.Tensor]]:
    with safe_open(path, "pt") as file:
        return file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def export_into(network: LiverFinder | LumenFinder, base: Path, path: Path) -> None:
    """Saves the base model, with this network in place of any that it had of that kind."""
    alone = path.with_name(path.name + ".alone")
    export({network.GRAPH: network}, alone, METHOD, FEATURES_VERSION)
    (metadata, tensors), (base_metadata, base_tensors) = _contents(alone), _contents(base)
    graphs = json.loads(base_metadata["graphs"]) | json.loads(metadata["graphs"])
    metadata["graphs"] = json.dumps(graphs, separators=(",", ":"))
    kept = {name: it for name, it in base_tensors.items() if name.split(".")[0] != network.GRAPH}
    alone.write_bytes(save(kept | tensors, metadata))
    alone.replace(path)


def train(
    options: argparse.Namespace,
    network: LiverFinder | LumenFinder,
    recipe: Mapping[str, Any],
    losses: Callable[[int, float], Mapping[str, torch.Tensor]],
) -> None:
    """`losses` is given the step and the share of the run that is done. Their sum is lowered."""
    base = base_model(options)
    start_from(options, METHOD, {network.GRAPH: network})
    network.to(options.device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    ends = [it for name, it in network.named_parameters() if "last." in name or "direct." in name]
    optimiser = Optimiser(network, options.rate, plain=ends)
    steps = Run(
        options,
        options.steps,
        {"start": options.start, **recipe},
        {"network": network, "optimiser": optimiser},
        lambda: export_into(network, base, options.output),
    )
    totals: dict[str, float] = {}
    for step in steps:
        found = losses(step, steps.progress)
        torch.stack(list(found.values())).sum().backward()
        optimiser.set_rate(min(step / WARM_UP, 1, (1 - steps.progress) / DESCENT))
        optimiser.step()
        totals = {name: totals.get(name, 0) + loss.item() for name, loss in found.items()}
        if step % SHOW_EVERY == 0:
            means = ", ".join(f"{name} {total / SHOW_EVERY:.3f}" for name, total in totals.items())
            print(f"step {step}, {steps.trained:.0f} s: {means}", flush=True)
            totals = {}
