"""Trains or fine-tunes `deep-paper`, the contour paper's 3D U-Net, on CT."""

import argparse
import sys

import numpy as np
import torch
from torch.nn import functional

from slicefill.sampling import features_version

from . import __main__ as program
from .export import export
from .paper_network import Standardised
from .paper_patches import INSIDE, METHOD, draw_patches
from .runs import Run, add_common_arguments, positive, start_from

BATCH, EPOCHS = 16, 20
LEARNING_RATE = 1e-3
SIDE = 128

# A piecewise schedule. Each piece lasts until a share of the run, and has a share of the
# learning rate and a view of the patches: the side of a window, which takes every nth pixel.
# Small views buy many cheap steps; whole patches at the end match what the network meets in use.
SCHEDULE = (
    (0.30, 1.0, 32, 2),
    (0.65, 1.0, 64, 1),
    (0.85, 0.3, 64, 1),
    (1.00, 0.1, SIDE, 1),
)
TUNING_START = 0.65  # fine-tuning leaves out the pieces at the full rate


def random_view(patch: np.ndarray, side: int, nth: int, random: np.random.Generator) -> np.ndarray:
    """A window of the patch, flipped and turned at random."""
    reach = side * nth
    row, column = random.integers(SIDE - reach + 1, size=2)
    window = patch[:, row : row + reach : nth, column : column + reach : nth]
    window = np.flip(window, tuple(np.flatnonzero(random.integers(2, size=3))))
    return window.swapaxes(1, 2) if random.integers(2) else window


def train_step(
    model: Standardised,
    optimiser: torch.optim.Optimizer,
    patches: list[np.ndarray],
    progress: float,
    random: np.random.Generator,
) -> torch.Tensor:
    """Returns the mean loss. A step shows the same number of voxels whatever its view."""
    _, rate, side, nth = next((piece for piece in SCHEDULE if progress < piece[0]), SCHEDULE[-1])
    optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
    device = model.centre.device
    losses = []
    for _ in range((SIDE // side) ** 2):
        chosen = random.integers(len(patches), size=BATCH)
        views = np.stack([random_view(patches[index], side, nth, random) for index in chosen])
        batch = torch.from_numpy(views).to(device).permute(0, 4, 1, 2, 3)
        with torch.autocast(device.type, torch.bfloat16):
            logits = model(batch[:, :2].float())
        loss = functional.binary_cross_entropy_with_logits(logits.float(), batch[:, 2:] / INSIDE)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        losses.append(loss.detach())
    return torch.stack(losses).mean()


def _first_model(options: argparse.Namespace) -> Standardised:
    model = Standardised(options.depth, options.width)
    if options.start:
        start_from(options, METHOD, folded := model.folded())
        model.unfold(folded)
    for parameter in model.parameters():
        if parameter.dim() == 5:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last_3d)
    return model.to(options.device)


def run(options: argparse.Namespace) -> None:
    torch.set_num_threads(options.threads)
    torch.manual_seed(options.seed)
    model = _first_model(options)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    epochs = options.epochs or (0 if options.minutes else EPOCHS)
    recipe = ("depth", "width", "steps", "patches", "seed", "start")
    steps = Run(
        options,
        epochs * options.steps or None,
        {name: vars(options)[name] for name in recipe},
        {"model": model, "optimiser": optimiser},
        lambda: export(model.folded(), options.output, METHOD, features_version(METHOD)),
    )
    patches = draw_patches(options.corpus, options.patches, np.random.default_rng(options.seed))
    skipped, losses = TUNING_START if options.start else 0, []
    for step in steps:
        progress = skipped + (1 - skipped) * steps.progress
        random = np.random.default_rng([options.seed, step])
        losses.append(train_step(model, optimiser, patches, progress, random))
        if step % options.steps == 0:
            print(
                f"epoch {step // options.steps}: loss {torch.stack(losses).mean():.4f}", flush=True
            )
            losses.clear()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)
    add = parser.add_argument
    add("--depth", type=int, choices=(1, 2, 3), default=3, help="stages; each halves the 8 planes")
    add("--width", type=positive, default=8, help="channels of the first stage")
    add("--epochs", type=positive, help=f"in all: {EPOCHS}, or as many as fit into --minutes")
    add("--steps", type=positive, default=60, help="an epoch's work, in batches of whole patches")
    add("--patches", type=positive, default=1200, help="to draw from each source; 0.8 MB each")
    add("--threads", type=positive, default=torch.get_num_threads(), help="for PyTorch")


def main(arguments: list[str]) -> None:
    program.main([METHOD, *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
