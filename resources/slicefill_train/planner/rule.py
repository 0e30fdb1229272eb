"""The rule's network, as core/src/plan/rule.c runs it; its fit; and its weights as C."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from .examples import Examples

WIDTH = 32
BATCH = 1024


class Rule(nn.Module):
    def __init__(self, shared_values: int, end_values: int) -> None:
        super().__init__()
        self.shared = nn.Linear(shared_values, WIDTH)
        self.own_end = nn.Linear(end_values, WIDTH, bias=False)
        self.other_end = nn.Linear(end_values, WIDTH, bias=False)
        self.hidden = nn.Linear(WIDTH, WIDTH)
        self.output = nn.Linear(WIDTH, 1)

    def forward(self, pair: torch.Tensor, scan: torch.Tensor, ends: torch.Tensor) -> torch.Tensor:
        shared = self.shared(torch.cat([pair, scan], 1))[:, None]
        seen = (shared + self.own_end(ends) + self.other_end(ends.flip(1))).relu().sum(1)
        return self.output(self.hidden(seen).relu())[:, 0]


def fit(examples: Examples, steps: int, seed: int) -> Rule:
    """Each link is shown with its scan and without, so that one rule serves both."""
    torch.manual_seed(seed)
    data = {name: torch.from_numpy(values) for name, values in examples.items()}
    rule = Rule(data["pair"].shape[1] + data["scan"].shape[1], data["ends"].shape[2])
    optimiser = torch.optim.AdamW(rule.parameters(), weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(data["weight"]), (BATCH,))
        batch = {name: values[rows] for name, values in data.items()}
        has_scan = (torch.rand(BATCH) < 0.6) | batch["needs_scan"]
        logits = rule(batch["pair"], batch["scan"] * has_scan[:, None], batch["ends"])
        loss = functional.binary_cross_entropy_with_logits(
            logits, batch["is_right"].float(), batch["weight"]
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return rule


def _braced(values: np.ndarray) -> str:
    if values.ndim == 1:
        return "{" + ", ".join(f"{value:.3f}f" for value in values) + "}"
    return "{\n" + ",\n".join(_braced(row) for row in values) + "}"


def as_c(rule: Rule) -> str:
    """The initialiser of `rule_weights`."""
    tables = []
    for layer in (rule.shared, rule.own_end, rule.other_end, rule.hidden):
        rows = (
            layer.weight.T if layer.bias is None else torch.cat([layer.weight.T, layer.bias[None]])
        )
        tables.append(_braced(rows.detach().numpy()))
    tables += [_braced(rule.output.weight[0].detach().numpy()), f"{rule.output.bias.item():.3f}f"]
    return "/* Written by `python -m slicefill_train.planner`. */\n{" + ",\n".join(tables) + "}\n"
