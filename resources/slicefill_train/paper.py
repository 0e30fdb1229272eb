"""Trains the network of `deep-paper` (docs/deep-paper.md)."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from slicefill.sampling import features_version

from .export import export
from .paper_network import Standardised
from .paper_patches import INSIDE, METHOD, draw_patches

BATCH = 16
LEARNING_RATE = 1e-3
SIDE = 128

# A piecewise schedule. Each piece lasts until a share of the epochs, and has a share of the
# learning rate and a view of the patches: the side of a window, which takes every nth pixel.
# Small views buy many cheap steps; whole patches at the end match what the network meets in use.
SCHEDULE = (
    (0.30, 1.0, 32, 2),
    (0.65, 1.0, 64, 1),
    (0.85, 0.3, 64, 1),
    (1.00, 0.1, SIDE, 1),
)


def random_view(patch: np.ndarray, side: int, nth: int, random: np.random.Generator) -> np.ndarray:
    """A window of the patch, flipped and turned at random."""
    reach = side * nth
    row, column = random.integers(SIDE - reach + 1, size=2)
    window = patch[:, row : row + reach : nth, column : column + reach : nth]
    window = np.flip(window, tuple(np.flatnonzero(random.integers(2, size=3))))
    return window.swapaxes(1, 2) if random.integers(2) else window


def train_epoch(
    model: Standardised,
    optimiser: torch.optim.Optimizer,
    patches: list[np.ndarray],
    epoch: int,
    options: argparse.Namespace,
) -> float:
    """Returns the mean loss. An epoch shows the same number of voxels whatever its view."""
    share = (epoch + 1) / options.epochs if options.epochs > 1 else 0
    _, rate, side, nth = next(piece for piece in SCHEDULE if share <= piece[0])
    optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
    random = np.random.default_rng([options.seed, epoch + 1])
    losses = []
    for _ in range(options.steps * (SIDE // side) ** 2):
        chosen = random.integers(len(patches), size=BATCH)
        views = np.stack([random_view(patches[index], side, nth, random) for index in chosen])
        batch = torch.from_numpy(views).permute(0, 4, 1, 2, 3)
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(batch[:, :2].float())
        loss = functional.binary_cross_entropy_with_logits(logits.float(), batch[:, 2:] / INSIDE)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        losses.append(loss.item())
    return float(np.mean(losses))


def train(options: argparse.Namespace) -> None:
    torch.set_num_threads(options.threads)
    torch.manual_seed(options.seed)
    model = Standardised(options.depth, options.width)
    for parameter in model.parameters():
        if parameter.dim() == 5:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last_3d)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)

    checkpoint = options.output.with_suffix(".checkpoint")
    recipe = {name: vars(options)[name] for name in ("depth", "width", "steps", "patches", "seed")}
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        if saved["recipe"] != recipe:
            raise SystemExit(f"{checkpoint} is of a run with {saved['recipe']}; remove it first")
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["epochs"]
        print(f"resuming after epoch {done}", flush=True)

    patches = draw_patches(options.corpus, options.patches, np.random.default_rng(options.seed))
    options.output.parent.mkdir(parents=True, exist_ok=True)
    for epoch in range(done, options.epochs):
        start = time.process_time()
        loss = train_epoch(model, optimiser, patches, epoch, options)
        state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
        partial = checkpoint.with_suffix(".partial")
        torch.save({"recipe": recipe, "epochs": epoch + 1, **state}, partial)
        partial.replace(checkpoint)
        print(
            f"epoch {epoch + 1}: loss {loss:.4f}, {time.process_time() - start:.0f} s of CPU",
            flush=True,
        )
    export(model.folded(), options.output, METHOD, features_version(METHOD))


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("corpus", type=Path)
    add(
        "--output",
        type=Path,
        required=True,
        help="model file; resumes from a .checkpoint beside it",
    )
    add("--depth", type=int, choices=(1, 2, 3), default=3, help="stages; each halves the 8 planes")
    add("--width", type=positive, default=8, help="channels of the first stage")
    add("--epochs", type=positive, default=20, help="each ends with a checkpoint")
    add("--steps", type=positive, default=60, help="an epoch's work, in batches of whole patches")
    add("--patches", type=positive, default=1200, help="to draw from each source; 0.8 MB each")
    add("--threads", type=positive, default=torch.get_num_threads(), help="for PyTorch")
    add("--seed", type=int, default=0, help="for the patches, their order and the first weights")
    train(parser.parse_args(arguments))


if __name__ == "__main__":
    main()
