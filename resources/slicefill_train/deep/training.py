"""The loss, and the steps of a network and of its teacher."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch.nn import functional

from slicefill.sampling import features_version

from ..export import export
from ..optimiser import Optimiser
from .examples import NEAR_EDGE
from .network import FAR_CONTOUR, NEAR_CONTOUR, PRIOR, Network
from .pool import Batch

METHOD = "deep"
TEACHING = 3  # the weight of agreeing with the teacher, where the truth's cross-entropy has 1


class Marking:
    """Judges logits for a batch. Each result is a sum over crops, in units of their difficulty."""

    def __init__(self, batch: Batch) -> None:
        self.features, self.targets = batch
        near, far = self.features[:, NEAR_CONTOUR], self.features[:, FAR_CONTOUR]
        edge, changed = self.features[:, PRIOR].abs() < NEAR_EDGE, near * far < 0
        # About how many pixels an interpolation gets wrong.
        self.difficulty = 8 + (0.25 * edge + 0.12 * changed).sum((1, 2))
        self.drawn_area = (near < 0).sum((1, 2)) + (far < 0).sum((1, 2))

    def _total(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels.sum((1, 2)) / self.difficulty).sum()

    def entropy(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return self._total(
            functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        )

    def dice_loss(self, logits: torch.Tensor) -> torch.Tensor:
        chances = logits.sigmoid()
        shared, total = (chances * self.targets).sum((1, 2)), (chances + self.targets).sum((1, 2))
        # As a count of wrong pixels, so that large structures matter as much as small ones.
        wrong = (1 - (2 * shared + 1) / (total + 1)) * (self.drawn_area + 1)
        return (wrong / self.difficulty).sum()

    def error(self, inside: torch.Tensor) -> torch.Tensor:
        return self._total((inside.float() - self.targets).abs())


class Learner:
    """A network in training. Its teacher, if it has one, must take each step first."""

    def __init__(
        self, network: Network, output: Path, device: str, rate: float, teacher: "Learner | None"
    ) -> None:
        self.network, self.output, self.teacher = network, output, teacher
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = Optimiser(network, rate)
        self.error = torch.zeros((), device=device)  # summed since the last report
        self.logits: list[torch.Tensor] = []

    def step(self, markings: Sequence[Marking], dice: float) -> None:
        # Not autocast, which on a GPU turns upsampled maps, and all that they join, into floats.
        halves = {name: weights.bfloat16() for name, weights in self.network.named_parameters()}
        losses, self.logits = [], []
        for index, marking in enumerate(markings):
            logits = torch.func.functional_call(self.network, halves, marking.features)[
                :, 0
            ].float()
            losses += [marking.entropy(logits, marking.targets), dice * marking.dice_loss(logits)]
            if self.teacher:
                losses.append(
                    TEACHING * marking.entropy(logits, self.teacher.logits[index].sigmoid())
                )
            self.logits.append(logits.detach())
            self.error += marking.error(logits > 0)
        crops = sum(len(marking.targets) for marking in markings)
        (torch.stack(losses).sum() / crops).backward()
        self.optimiser.step()

    def save(self) -> None:
        export(self.network, self.output, METHOD, features_version(METHOD))
