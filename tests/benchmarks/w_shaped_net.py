"""Times each graph of the W-shaped Net in the C runner, beside the same network in eager PyTorch.

Both run one slice on one thread, in turns, with random weights; a figure is the least CPU time.
PyTorch gets its best: channels last, inference mode, float32 or bfloat16 autocast, and an allocator
that keeps its memory. Needs Linux, and a build with -DSLICEFILL_TESTS=ON. At 512 pixels, `paper`
takes 9 GB in PyTorch.
"""

import argparse
import ctypes
import os
import re
import struct
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import torch
from torch import nn

from slicefill_train.ducts.network import PRESETS, WShapedNet
from slicefill_train.export import export
from slicefill_train.layers import LocalSeparable

RUNNER = Path(os.environ.get("SLICEFILL_BUILD", "build")) / "lib" / "run_network"
CHANNELS = {"interpolate": 6, "segment_real": 8, "segment_generated": 8}
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # of glibc's mallopt


def time_eager(part: nn.Module, values: torch.Tensor, bfloat16: bool) -> tuple[float, float]:
    """CPU seconds in all, and in the local separable convolutions."""
    marks: list[float] = []
    with ExitStack() as stack:
        for layer in part.modules():
            if isinstance(layer, LocalSeparable):
                for register in (layer.register_forward_pre_hook, layer.register_forward_hook):
                    stack.enter_context(register(lambda *_: marks.append(time.process_time())))
        stack.enter_context(torch.inference_mode())
        stack.enter_context(torch.autocast("cpu", enabled=bfloat16))
        start = time.process_time()
        part(values)
        return time.process_time() - start, sum(marks[1::2]) - sum(marks[::2])


def compare(part: nn.Module, model: Path, graph: str, options: argparse.Namespace) -> str:
    pixels = torch.randn(1, options.size, options.size, CHANNELS[graph])
    request = struct.pack("4i", *pixels.shape) + pixels.numpy().tobytes()
    command = [str(RUNNER), options.backend, str(model), "ducts", graph, "time"]
    ours, theirs = [], {False: [], True: []}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        for _ in range(1 + options.repeats):  # the first warms up
            runner.stdin.write(request)
            runner.stdin.flush()
            ours.append(float(runner.stdout.readline()))
            for bfloat16, times in theirs.items():
                times.append(time_eager(part, pixels.permute(0, 3, 1, 2), bfloat16))
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{runner.pid}/status").read_text())[1]
    cells = [f"{1000 * min(ours):.0f} ms", f"{int(peak) // 1000} MB"]
    for whole, separable in map(min, theirs.values()):
        cells.append(f"{1000 * whole:.0f} ms, {whole / min(ours):.1f}x")
        if separable:
            cells[-1] += f" ({separable / whole:.0%} local separable)"
    return " | ".join(cells)


def main() -> None:
    backends = subprocess.check_output([RUNNER], text=True).split()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=list(PRESETS))
    parser.add_argument("--backend", choices=backends, default=backends[0])
    parser.add_argument("--size", type=int, default=512, help="pixels along each side")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_MAX, 0)
    mallopt(M_TRIM_THRESHOLD, -1)
    print(f"| Preset | Graph | `{options.backend}` | Its memory | Eager float32 | Eager bfloat16 |")
    print("|---" * 6 + "|")
    for preset in options.presets:
        network = WShapedNet(preset).eval().to(memory_format=torch.channels_last)
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model"
            export(network.parts(), model, "ducts", 1)
            for graph, part in network.parts().items():
                row = compare(part, model, graph, options)
                print(f"| `{preset}` | `{graph}` | {row} |", flush=True)


if __name__ == "__main__":
    main()
