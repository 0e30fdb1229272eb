"""The fit of the planner's rule, and the agreement of its network with core's."""

import ast
import re
from pathlib import Path

import numpy as np
import torch
from shapes import disc, volume

import slicefill
from slicefill import sampling
from slicefill_train.planner import examples, habits, rule, scenes

SHIPPED = Path(__file__).parents[2] / "core/src/plan/rule_weights.inc"


def read_rule(text):
    lists = re.sub(r"/\*.*\*/|f", "", text).translate(str.maketrans("{}", "[]"))
    shared, own, other, hidden, output, bias = map(torch.tensor, ast.literal_eval(lists.strip()))
    network = rule.Rule(len(shared) - 1, len(own))
    network.load_state_dict(
        {
            "shared.weight": shared[:-1].T,
            "shared.bias": shared[-1],
            "own_end.weight": own.T,
            "other_end.weight": other.T,
            "hidden.weight": hidden[:-1].T,
            "hidden.bias": hidden[-1],
            "output.weight": output[None],
            "output.bias": bias[None],
        }
    )
    return network


def logits(network, pair, scan, ends):
    with torch.no_grad():
        return network(*map(torch.from_numpy, (pair, scan, ends))).numpy()


def test_core_decides_as_the_shipped_rule_does_in_pytorch():
    network, random, joined = read_rule(SHIPPED.read_text()), np.random.default_rng(0), []
    for _ in range(60):
        far = int(random.choice([15, 16, 17, 42, 50, 70]))  # where the rule alone decides
        slices = [0, 4, 8, far, far + 4]
        radii = random.uniform(4, 9, 2).repeat([3, 2])
        labels = volume({z: disc(radius=r) for z, r in zip(slices, radii, strict=True)})
        (links,) = sampling.links(labels, None, spacing=(1, 1, 1))
        leap = links.voxels[:, :, 0].tolist().index([8, far])
        expected = logits(network, links.pair, links.scan, links.ends)[leap] > 0
        filled = slicefill.fill(labels, method="smooth")
        assert filled[9:far].any() == expected
        joined.append(expected)
    assert 5 < sum(joined) < 55


def test_a_drawing_knows_which_contours_follow_each_other():
    random = np.random.default_rng(1)
    for _ in range(20):
        drawing = habits.draw(random, scenes.mosaic(random, []), habits.in_leaps)
        for owner in set(np.unique(drawing.owners)) - {0, habits.ACCIDENT}:
            holds = (drawing.owners == owner).any(axis=(1, 2))
            for low in np.flatnonzero(drawing.following[owner] >= 0):
                assert holds[low]
                assert holds[drawing.following[owner, low]]


def test_a_short_fit_learns_and_survives_being_written_as_c():
    found = examples.gather([], 300, np.random.default_rng(2))
    network = read_rule(rule.as_c(rule.fit(found, 150, 0)))
    is_taken = logits(network, found["pair"], found["scan"], found["ends"]) > 0
    wrong = np.average(is_taken != found["is_right"], weights=found["weight"])
    share_right = np.average(found["is_right"], weights=found["weight"])
    assert wrong < min(share_right, 1 - share_right) / 3
