"""Trains the network with which `ducts` tells open ducts from stones and strictures."""

import argparse
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from .. import corpus
from ..export import load_weights
from . import added_graph
from .command import add_label_arguments
from .loss import region_loss
from .lumen_examples import ANSWERS, INPUTS, WEIGHTS, crop_of, scene
from .network import WShapedNet
from .scans import Names, gather, labelled
from .volume_networks import LumenFinder

STEPS, BATCH = 3400, 2
FIRST_SCENES, MOST_SCENES, STEPS_PER_SCENE = 24, 300, 12
MARGIN = 15  # mm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    added_graph.add_arguments(parser, STEPS)
    add_label_arguments(parser)


def _cropped(case: corpus.Case, names: Names) -> corpus.Case:
    """To the liver and its surroundings, which is all that scenes show."""
    liver = labelled(case, [*names.liver, *names.ducts], "cpu")
    if liver is None or case.image is None:
        return case
    voxels, margins = np.argwhere(liver.numpy()), np.divide(MARGIN, case.spacing).astype(int)
    box = tuple(map(slice, (voxels.min(0) - margins).clip(0), voxels.max(0) + margins + 1))
    return replace(case, image=case.image[box], layers=[layer[box] for layer in case.layers])


def run(options: argparse.Namespace) -> None:
    torch.manual_seed(options.seed)
    torch.set_flush_denormal(True)
    network, first_stage, base = (
        LumenFinder(),
        WShapedNet("compact").eval(),
        added_graph.base_model(options),
    )
    try:
        load_weights(first_stage.parts(), base)
    except ValueError as cause:
        raise SystemExit(f"cannot build on {cause}") from None
    first_stage.to(options.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    names = Names(options.liver, options.tumours, options.ducts, options.vessels)
    sources = {name.rpartition(":")[0] for name in (*names.liver, *names.ducts)}
    folders = [it for it in corpus.case_folders(options.corpus) if sources & {it.parent.name, ""}]
    cases = (_cropped(corpus.read_case(it, need_labels=False), names) for it in folders)
    livers = gather(cases, names, "cpu").livers
    if not livers:
        raise SystemExit(f"{options.corpus}: no scan has a label that --liver or --ducts names")
    scenes: dict[int, torch.Tensor] = {}

    def scene_number(number: int) -> torch.Tensor:
        """Each has a seed of its own, so that a run that is resumed sees the same."""
        if number not in scenes:
            random = np.random.default_rng([options.seed, 1, number])
            torch.manual_seed(random.integers(2**62))
            scenes[number] = scene(random, livers[number % len(livers)], first_stage, base)
        return scenes[number]

    def losses(step: int, _: float) -> dict[str, torch.Tensor]:
        random = np.random.default_rng([options.seed, 0, step])
        end = FIRST_SCENES + step // STEPS_PER_SCENE
        scenes.pop(end - MOST_SCENES - 1, None)
        numbers = random.integers(max(end - MOST_SCENES, 0), end, BATCH)
        crops = torch.stack([crop_of(random, scene_number(number)) for number in numbers])
        crops = crops.to(options.device)
        inputs = crops[:, INPUTS].to(torch.float32, memory_format=torch.channels_last_3d)
        logits = network(inputs).contiguous().flatten(2, 3)
        answers, weights = (crops[:, part].float().flatten(2, 3) for part in (ANSWERS, WEIGHTS))
        regions, kind = slice(network.STONE), network.STONE
        ducts, vessels, blocked = region_loss(*(x[:, regions] for x in (logits, answers, weights)))
        stones = functional.binary_cross_entropy_with_logits(
            logits[:, kind].float(), answers[:, kind], weights[:, kind]
        )
        return {
            "ducts": 1.5 * ducts,
            "vessels": 0.5 * vessels,
            "blocked": 0.6 * blocked,
            "stones": 10 * stones,
        }

    added_graph.train(options, network, {"base": options.base, **vars(names)}, losses)
