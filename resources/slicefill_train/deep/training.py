"""The loss, the optimiser and the loop of one training process."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import distributed, nn
from torch.nn import functional

from slicefill.sampling import features_version

from ..export import export
from .examples import Batch, Stream
from .network import PRIOR, Network
from .structures import gather

WARM_UP, SAVE_EVERY = 60, 1000  # steps


def losses(logits: torch.Tensor, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """Cross-entropy and Dice loss, both in units of each crop's difficulty, summed over crops."""
    entropy = functional.binary_cross_entropy_with_logits(logits, batch.targets, reduction="none")
    chances = logits.sigmoid()
    shared, total = (chances * batch.targets).sum((1, 2)), (chances + batch.targets).sum((1, 2))
    # As a count of wrong pixels, so that large structures matter as much as small ones.
    wrong = (1 - (2 * shared + 1) / (total + 1)) * (batch.drawn_area + 1)
    return (entropy.sum((1, 2)) / batch.difficulty).sum(), (wrong / batch.difficulty).sum()


class Optimiser:
    """Muon for the hidden convolutions, each seen as a matrix, and AdamW for the rest."""

    def __init__(self, network: nn.Module, rate: float) -> None:
        hidden = [p for p in network.parameters() if p.ndim == 4 and len(p) > 1]
        others = [p for p in network.parameters() if p.ndim < 4 or len(p) == 1]
        self.matrices = {p: p.detach().permute(0, 2, 3, 1).view(len(p), -1) for p in hidden}
        self.rate = rate
        self.parts = [
            torch.optim.Muon(
                self.matrices.values(), weight_decay=0.05, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0),
        ]

    def step(self, share_of_rate: float) -> None:
        for weights, matrix in self.matrices.items():
            assert weights.grad is not None
            matrix.grad = weights.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        for part in self.parts:
            part.param_groups[0]["lr"] = self.rate * share_of_rate
            part.step()


def _average_gradients(network: nn.Module) -> None:
    gradients = [p.grad for p in network.parameters() if p.grad is not None]
    flat = torch.cat([gradient.flatten() for gradient in gradients])
    distributed.all_reduce(flat)
    flat /= distributed.get_world_size()
    for gradient, part in zip(gradients, flat.split([g.numel() for g in gradients]), strict=True):
        gradient.copy_(part.view(gradient.shape))


def _backpropagate(
    network: nn.Module, batches: list[Batch], device: str, dice: float
) -> np.ndarray:
    """Returns the mean loss, and what the network and `smooth` got wrong."""
    totals = torch.zeros(3, device=device)
    with torch.autocast(device, torch.bfloat16):
        outputs = [network(batch.features.to(device))[:, 0] for batch in batches]
    for output, batch in zip(outputs, batches, strict=True):
        logits, batch = output.float(), Batch(*(tensor.to(device) for tensor in batch))
        entropy, overlap = losses(logits, batch)
        wrong = [
            ((inside.float() - batch.targets).abs().sum((1, 2)) / batch.difficulty).sum()
            for inside in (logits > 0, batch.features[:, PRIOR] < 0)
        ]
        totals = totals + torch.stack([entropy + dice * overlap, *wrong])
    totals = totals / sum(map(len, outputs))
    totals[0].backward()
    return totals.numpy(force=True)


def train(rank: int, options: argparse.Namespace, meeting: Path) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(options.seed)
    if options.processes > 1:
        distributed.init_process_group(
            "gloo", meeting.as_uri(), rank=rank, world_size=options.processes
        )
    network = Network(options.widths, options.blocks)
    network.to(options.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser, done = Optimiser(network, options.rate), 0
    checkpoint = options.output.with_suffix(".checkpoint")
    if checkpoint.exists():
        saved = torch.load(checkpoint, options.device)
        network.load_state_dict(saved["network"])
        for part, state in zip(optimiser.parts, saved["optimiser"], strict=True):
            part.load_state_dict(state)
        done = saved["step"]
    random = np.random.default_rng([options.seed, rank, done])
    stream = Stream(gather(options.corpus, random, options.extra), random)

    totals, since = np.zeros(3), time.monotonic()
    for step in range(done + 1, options.steps + 1):
        network.zero_grad()
        batches = stream.take(options.pixels // options.processes)
        totals += _backpropagate(network, batches, options.device, options.dice)
        if options.processes > 1:
            _average_gradients(network)
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        # Level, then down to zero: a run can be lengthened until its descent begins.
        optimiser.step(min(step / WARM_UP, 1, (options.steps + 1 - step) / (0.6 * options.steps)))
        if rank == 0 and (step % SAVE_EVERY == 0 or step == options.steps):
            states = [part.state_dict() for part in optimiser.parts]
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"network": network.state_dict(), "optimiser": states, "step": step}, partial
            )
            partial.replace(checkpoint)
            export(network, options.output, "deep", features_version("deep"))
            print(
                f"step {step}: loss {totals[0] / (step - done):.3f}, "
                f"{totals[1] / totals[2]:.3f} of smooth's error, {time.monotonic() - since:.0f} s",
                flush=True,
            )
            totals, since, done = np.zeros(3), time.monotonic(), step
