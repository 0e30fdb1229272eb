"""Trains `deep` on the train splits of a corpus. Run it again to resume from its checkpoint."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from .training import train


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m slicefill_train.deep",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("corpus", type=Path)
    add("--output", type=Path, required=True, help="the model file; the checkpoint goes beside it")
    add("--steps", type=int, default=30000, help="in all")
    add("--pixels", type=int, default=98304, help="in one step")
    add("--rate", type=float, default=2e-3, help="the highest learning rate")
    add("--dice", type=float, default=2, help="the weight of the Dice loss")
    add("--widths", type=int, nargs=4, default=[32, 32, 64, 96], help="channels, finest first")
    add("--blocks", type=int, nargs=3, default=[1, 1, 2], help="residual blocks on the way down")
    add("--extra", type=int, default=300, help="how many structures to generate and to threshold")
    add("--processes", type=int, default=2, help="one core each")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="for the network")
    add("--seed", type=int, default=0, help="of the weights and the examples")
    options = parser.parse_args()
    options.output.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        arguments = (options, Path(folder) / "meeting")
        torch.multiprocessing.start_processes(train, arguments, options.processes)


if __name__ == "__main__":
    main()
