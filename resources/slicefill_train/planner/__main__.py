"""Fits the planner's rule on a corpus's train split, and writes the weights that core compiles."""

import argparse
from pathlib import Path

import numpy as np
import torch

from ..corpus import case_folders
from .examples import gather
from .rule import as_c, fit


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m slicefill_train.planner",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--scenes", type=int, default=30000, help="drawings to generate")
    parser.add_argument("--steps", type=int, default=20000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)  # the network is too small to gain from more
    random = np.random.default_rng(options.seed)
    examples = gather(case_folders(options.corpus), options.scenes, random)
    options.output.write_text(as_c(fit(examples, options.steps, options.seed)))
    print(f"wrote {options.output}, from {len(examples['weight'])} links")


if __name__ == "__main__":
    main()
