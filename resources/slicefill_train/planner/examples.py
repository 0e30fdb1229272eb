"""The planner's links in generated drawings, each with the right answer and what is at stake."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from slicefill import sampling

from ..corpus import CaseFolder, read_case
from ..deep.fields import Random
from . import habits, scenes

Examples = dict[str, np.ndarray]
LEAST_WEIGHT = 0.1  # lighter links are sampled in proportion, and given this
LARGEST_BANKED = 300_000  # voxels in the box of a real structure that mosaics use


def _examples_of(random: Random, scene: scenes.Scene, habit: habits.Habit) -> Iterator[Examples]:
    drawing = habits.draw(random, scene, habit)
    for links in sampling.links(drawing.owners > 0, drawing.image, spacing=drawing.spacing):
        first, second = drawing.owners[tuple(links.voxels.T)]
        low, high = links.voxels[:, :, 0].T
        is_gap_of_first = drawing.following[first, low] == high
        is_gap_of_second = drawing.following[second, low] == high
        is_right = is_gap_of_first & (first == second)
        voxels = (high - low - 1) * np.sqrt(links.areas.prod(1) + 0.1 * links.areas.max(1) ** 2)
        weight = np.clip(voxels / drawing.stake, 0.002, 4) ** 0.7
        # A wrong link between slices that are filled anyway changes little: methods match regions.
        harm = np.select(
            [is_right, is_gap_of_first & is_gap_of_second, is_gap_of_first | is_gap_of_second],
            [1, 0, 0.3],
            1,
        )
        weight *= harm
        kept = random.random(len(weight)) < weight / LEAST_WEIGHT
        yield {
            "pair": links.pair[kept],
            "scan": links.scan[kept],
            "ends": links.ends[kept],
            "is_right": is_right[kept],
            "weight": np.maximum(weight[kept], LEAST_WEIGHT).astype(np.float32),
            "needs_scan": np.full(kept.sum(), scene.needs_scan),
        }


def _generated_examples(random: Random, bank: list[np.ndarray]) -> Iterator[Examples]:
    kind = random.random()
    if kind < 0.06:
        return _examples_of(random, scenes.column(random, bank), habits.finished)
    if kind < 0.12:
        return _examples_of(random, scenes.cord(random), habits.in_leaps)
    if kind < 0.14:
        scene = scenes.particles(random)
    elif kind < 0.17:
        scene = scenes.cloud(random)
    else:
        scene = scenes.far_slice(random, bank) if kind < 0.25 else scenes.mosaic(random, bank)
    return _examples_of(random, scene, habits.any_habit(random))


def gather(folders: list[CaseFolder], scene_count: int, random: Random) -> Examples:
    """Half of the scenes are real, with about as many from each source."""
    cases_in = Counter(folder.parent for folder in folders)
    say = {source: count**0.3 for source, count in cases_in.items()}
    found: list[Examples] = []
    bank: list[np.ndarray] = []
    for folder in folders:
        case = read_case(folder)
        layers = [each for layer in case.layers if (each := scenes.structures_in(layer))]
        share = say[folder.parent] / sum(say.values()) / cases_in[folder.parent]
        for _ in range(round(scene_count / 2 * share) if layers else 0):
            structures = layers[random.integers(len(layers))]
            if random.random() < 0.15:
                found += _examples_of(
                    random, scenes.slender_scene(random, case, structures), habits.in_leaps
                )
            else:
                found += _examples_of(
                    random, scenes.real_scene(random, case, structures), habits.any_habit(random)
                )
            mask = structures[random.integers(len(structures))].mask
            if len(mask) > 4 and mask.size < LARGEST_BANKED:
                bank.append(mask)
    for _ in range(scene_count // 2):
        found += _generated_examples(random, bank)
    return {name: np.concatenate([each[name] for each in found]) for name in found[0]}
