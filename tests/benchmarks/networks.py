"""Times the networks in the C runner, beside the same ones in eager PyTorch and ONNX Runtime.

All run one slice on one thread, in turns, with random weights; a figure is the least CPU time.
PyTorch gets its best: channels last, inference mode, float32 or bfloat16 autocast, and an allocator
that keeps its memory. Needs Linux, and a build with -DSLICEFILL_TESTS=ON. At 512 pixels, `paper`
takes 9 GB in PyTorch.
"""

import argparse
import ctypes
import os
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnxruntime
import torch
from torch import nn

from slicefill_train.deep.network import FEATURES, Network
from slicefill_train.ducts.network import PRESETS, WShapedNet
from slicefill_train.export import export

RUNNER = Path(os.environ.get("SLICEFILL_BUILD", "build")) / "lib" / "run_network"
CHANNELS = {"main": FEATURES, "interpolate": 6, "segment_real": 8, "segment_generated": 8}
DEEP_SIZES = (32, 128)  # pixels along a window's side
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # of glibc's mallopt


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def run_eagerly(part: nn.Module, values: torch.Tensor, bfloat16: bool) -> None:
    with torch.inference_mode(), torch.autocast("cpu", enabled=bfloat16):
        part(values)


def in_onnx_runtime(part: nn.Module, values: torch.Tensor, folder: Path) -> Callable[[], object]:
    path = folder / "part.onnx"
    torch.onnx.export(part, (values,), path, input_names=["x"], verbose=False)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return partial(onnxruntime.InferenceSession(path, settings).run, None, {"x": values.numpy()})


def compare(part: nn.Module, graph: str, size: int, options: argparse.Namespace) -> str:
    pixels = torch.randn(1, size, size, CHANNELS[graph])
    request = struct.pack("4i", *pixels.shape) + pixels.numpy().tobytes()
    values = pixels.permute(0, 3, 1, 2)
    with tempfile.TemporaryDirectory() as folder:
        export({graph: part}, model := Path(folder) / "model", "timed", 1)
        peers = [partial(run_eagerly, part, values, bfloat16) for bfloat16 in (False, True)]
        peers.append(in_onnx_runtime(part, values.contiguous(), Path(folder)))
        backend = next(it for it in options.backends if it != "int8" or graph == "main")
        command, rounds = [RUNNER, backend, model, "timed", graph, "time"], []
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
            for _ in range(1 + options.repeats):  # the first warms up
                runner.stdin.write(request)
                runner.stdin.flush()
                rounds.append([float(runner.stdout.readline()), *map(seconds, peers)])
    ours, *theirs = map(min, zip(*rounds, strict=True))
    ratios = (f"{it / ours:.1f}x" for it in theirs)
    return " | ".join([f"`{backend}`", f"{1000 * ours:.3g} ms", *ratios])


def main() -> None:
    backends = subprocess.check_output([RUNNER], text=True).split()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="*", choices=PRESETS, default=["compact"])
    parser.add_argument(
        "--backends", nargs="+", choices=backends, default=backends, help="the first that suits"
    )
    parser.add_argument("--size", type=int, default=512, help="of the W-shaped Net's slices")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_MAX, 0)
    mallopt(M_TRIM_THRESHOLD, -1)
    deep = Network([32, 32, 64, 96], [1, 1, 2])
    for weights in deep.parameters():  # an exporter may drop layers that start at zero
        nn.init.normal_(weights, std=0.03)
    rows = [("`deep`", deep, "main", size) for size in DEEP_SIZES]
    for preset in options.presets:
        parts = WShapedNet(preset).parts().items()
        rows += [(f"`{preset}`, `{graph}`", part, graph, options.size) for graph, part in parts]
    print("| Network | Side | Back end | Time | PyTorch | In bfloat16 | ONNX Runtime |")
    print("|---" * 7 + "|")
    for name, part, graph, size in rows:
        part.eval().to(memory_format=torch.channels_last)
        print(f"| {name} | {size} | {compare(part, graph, size, options)} |", flush=True)


if __name__ == "__main__":
    main()
