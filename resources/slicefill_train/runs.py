"""What every trainer shares: its options, its schedule, and checkpoints to resume from."""

import argparse
import math
import os
import pickle
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from slicefill._library import library

from .cohorts import WithScans
from .corpus import fingerprint
from .export.model_file import Parts, load_weights

WARM_UP = 60  # steps
DESCENT = 0.6  # the share of a run over which the rate falls to zero
SAVE_EVERY = 120  # seconds


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def positive_number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def _device(name: str) -> str:
    if name == "cuda" and not torch.cuda.is_available():
        raise argparse.ArgumentTypeError("PyTorch finds no CUDA GPU")
    return name


def cores() -> int:
    """Those that this process may use, which on a cluster are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Corpus(argparse.Action):
    """Joins the corpus and --image, in whichever order they come."""

    def __call__(self, parser: Any, options: Any, path: Any, option_string: Any = None) -> None:
        setattr(options, self.dest, path)
        if options.image and isinstance(options.corpus, Path):
            options.corpus = WithScans(options.corpus, options.image)


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", type=Path, action=_Corpus, help="a folder or a list of cases (docs/training.md)")
    add("--image", type=Path, action=_Corpus, help="the folder of scans, for a folder of labels")
    add("--output", type=Path, required=True, help="the model file; the checkpoint goes beside it")
    add(
        "--from",
        dest="start",
        metavar="MODEL",
        help="a model file to fine-tune, or 'shipped' for the one that comes with slicefill",
    )
    add("--minutes", type=positive_number, help="fit the whole schedule into this time")
    add("--device", type=_device, choices=["cpu", "cuda"], default="cpu", help="for the network")
    add("--seed", type=int, default=0, help="of the first weights and the examples")


def shipped_model(method: str) -> Path:
    return Path(library()._name).parent / "slicefill-models" / f"{method}.safetensors"


def starting_model(options: argparse.Namespace, method: str) -> Path | None:
    """The file that --from names, if any."""
    if options.start is None:
        return None
    path = shipped_model(method) if options.start == "shipped" else Path(options.start)
    if not path.is_file():
        raise SystemExit(f"{path}: there is no such model file")
    if path.resolve() == options.output.resolve():
        raise SystemExit(f"{path}: --output would overwrite the model that --from starts from")
    return path


def start_from(options: argparse.Namespace, method: str, network: Parts) -> None:
    """Gives `network` the weights of the model that --from names, if any."""
    if path := starting_model(options, method):
        try:
            load_weights(network, path)
        except ValueError as cause:
            raise SystemExit(f"cannot start from {cause}") from None


class Run:
    """Counts steps up to `steps` or `options.minutes`, whichever comes first, and saves as it goes.

    `parts` have a state_dict, and are restored at once if there is a checkpoint; its `recipe` and
    its cases must be the same. `save` writes the model. Time counts from here, over all sittings.
    """

    def __init__(
        self,
        options: argparse.Namespace,
        steps: int | None,
        recipe: Mapping[str, Any],
        parts: Mapping[str, Any],
        save: Callable[[], None],
    ) -> None:
        self.steps = steps or math.inf
        self.seconds = 60 * (options.minutes or math.inf)
        self.recipe, self.parts, self.save_model = dict(recipe), parts, save
        self.cases = fingerprint(options.corpus)
        self.checkpoint = options.output.with_suffix(".checkpoint")
        if options.output.is_dir() or options.output == self.checkpoint:
            raise SystemExit(f"{options.output}: name the model file, such as own.safetensors")
        options.output.parent.mkdir(parents=True, exist_ok=True)
        self.step, self.trained = 0, 0.0  # the seconds spent in steps, without starting up
        self.began = time.monotonic()
        if self.checkpoint.exists():
            self._resume()

    def _resume(self) -> None:
        try:
            saved = torch.load(self.checkpoint, "cpu")
            if self.recipe | saved.get("recipe", {}) != self.recipe:
                raise ValueError(f"it is of a run with {saved['recipe']}, not {self.recipe}")
            if saved.get("cases", self.cases) != self.cases:
                raise ValueError("it is of a run on other cases")
            for name, part in self.parts.items():
                part.load_state_dict(saved[name])
            self.step = saved["step"]
        except (
            ValueError,
            RuntimeError,
            LookupError,
            EOFError,
            OSError,
            pickle.PickleError,
        ) as cause:
            raise SystemExit(
                f"cannot resume from {self.checkpoint}: {cause}; remove it first, to start afresh"
            ) from None
        self.trained = saved.get("trained", 0.0)
        self.began -= self.trained
        print(f"resuming after step {self.step} and {self.trained / 60:.1f} minutes", flush=True)

    @property
    def progress(self) -> float:
        """The share of the run that lies behind the current step."""
        left = max(self.seconds - (time.monotonic() - self.began), 1e-9)
        return max(self.step / self.steps, self.trained / (self.trained + left))

    @property
    def rate(self) -> float:
        """A share of the highest. It is level at first, and until it falls a run can be longer."""
        return min((self.step + 1) / WARM_UP, 1, (1 - self.progress) / DESCENT)

    def __iter__(self) -> Iterator[int]:
        """Gives each step's number, from 1. However short the time, a new run takes one step."""
        saved = last = time.monotonic()
        while self.step < self.steps and (not self.step or last - self.began < self.seconds):
            yield self.step + 1
            now = time.monotonic()
            self.step, self.trained, last = self.step + 1, self.trained + now - last, now
            if now - saved > SAVE_EVERY:
                self.save()
                saved = now
        self.save()

    def save(self) -> None:
        self.save_model()  # first: it refuses weights that have diverged
        state = {name: part.state_dict() for name, part in self.parts.items()}
        partial = self.checkpoint.with_suffix(".partial")
        state |= {"recipe": self.recipe, "cases": self.cases}
        torch.save({"step": self.step, "trained": self.trained, **state}, partial)
        partial.replace(self.checkpoint)
