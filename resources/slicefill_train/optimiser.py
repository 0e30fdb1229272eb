"""Muon and AdamW, with the rate in a tensor, so that a whole step can be a CUDA graph."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import nn

MOMENTUM = 0.95
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # Keller Jordan's quintic, as in torch.optim.Muon


def _orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """A stack of matrices, with all their singular values brought near to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    x = x.bfloat16() if x.is_cuda else x  # which most CPUs only emulate
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear
        )
    return x


class _Muon(torch.optim.Optimizer):
    """torch.optim.Muon takes no convolutions, and waits for the GPU to read a tensor's rate."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        alike = defaultdict(list)
        for weights in group["params"]:
            if weights.grad is not None:
                alike[weights.shape].append(weights)
        for listed in alike.values():
            gradients = torch.stack([weights.grad.movedim(1, -1).flatten(1) for weights in listed])
            for weights, gradient in zip(listed, gradients, strict=True):
                if not self.state[weights]:
                    self.state[weights]["momentum_buffer"] = torch.zeros_like(gradient)
                momentum = self.state[weights]["momentum_buffer"].lerp_(gradient, 1 - MOMENTUM)
                gradient.lerp_(momentum, MOMENTUM)
            # Scaled to the size of AdamW's steps, so that one rate serves both.
            size = 0.2 * max(gradients.shape[1:]) ** 0.5
            changes = _orthogonalised(gradients).float() * (size * group["lr"])
            kept = 1 - group["lr"] * group["weight_decay"]
            for weights, change in zip(listed, changes, strict=True):
                view = weights.movedim(1, -1)
                view.mul_(kept).sub_(change.reshape(view.shape))


class Optimiser:
    """Muon for hidden weights, each seen as a matrix, and AdamW for the rest and for `plain`.

    Frozen parameters, and those that a step did not use, are left as they are.
    """

    def __init__(
        self,
        network: nn.Module,
        rate: float,
        *,
        decay: float = 0.05,
        clip: float = 5,
        plain: Iterable[torch.Tensor] = (),
    ) -> None:
        self.parameters = [weights for weights in network.parameters() if weights.requires_grad]
        self.highest_rate, self.clip = rate, clip
        self.rate = torch.tensor(rate, device=self.parameters[0].device)
        excluded = set(plain)
        hidden, others = list[nn.Parameter](), list[nn.Parameter]()
        for weights in self.parameters:
            is_matrix = weights.ndim > 1 and min(weights.shape[:2]) > 1 and weights not in excluded
            (hidden if is_matrix else others).append(weights)
        self.parts = [
            _Muon([{"params": hidden}], {"lr": self.rate, "weight_decay": decay}),
            torch.optim.AdamW(
                [{"params": others}],
                self.rate,
                betas=(0.9, 0.98),
                weight_decay=0,
                capturable=self.rate.is_cuda,
            ),
        ]

    def set_rate(self, share: float) -> None:
        self.rate.fill_(self.highest_rate * share)

    def step(self) -> None:
        """Clips the gradients, follows them and clears them."""
        nn.utils.clip_grad_norm_(self.parameters, self.clip)
        for part in self.parts:
            part.step()
            part.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self.parts]

    def load_state_dict(self, saved: list[dict[str, Any]]) -> None:
        """Keeps this run's settings, which may be for another device."""
        for part, state in zip(self.parts, saved, strict=True):
            part.load_state_dict({**part.state_dict(), "state": state["state"]})
            part.param_groups[0]["lr"] = self.rate


class Replayed:
    """Calls `step`; on a GPU it soon replays the recorded kernels instead, which is far quicker.

    So `step` must do the same work on the same tensors each time, and never wait for the GPU.
    """

    REHEARSALS = 3  # in which libraries and optimisers set themselves up

    def __init__(self, step: Callable[[], None], device: str) -> None:
        self.step, self.on_card, self.calls = step, device == "cuda", 0
        if self.on_card:
            self.graph, self.stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
            self.finished = [torch.cuda.Event(blocking=True) for _ in range(2)]

    def __call__(self) -> None:
        if not self.on_card:
            return self.step()
        self.calls += 1
        if self.calls <= self.REHEARSALS:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                self.step()
            return torch.cuda.synchronize()
        if self.calls == self.REHEARSALS + 1:
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self.step()
        # At most two steps ahead of the GPU, so that the clock tells how far training has got.
        finished = self.finished[self.calls % 2]
        finished.synchronize()
        self.graph.replay()
        return finished.record()
