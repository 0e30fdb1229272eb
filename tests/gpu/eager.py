"""Times each network in eager PyTorch, in half precision and channels last, beside our own time.

gpu_benchmark | python eager.py MODELS_FOLDER [PRESET]

The W-shaped Net is PyTorch's own definition of that preset, with random weights.
"""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import safe_open
from torch.nn import functional

from slicefill_train.ducts.network import WShapedNet


class Eager:
    """A model file's graph, as the calls that the PyTorch module which it came from would make."""

    def __init__(self, path: Path, flat: bool, device: str, dtype: torch.dtype) -> None:
        self.axes = slice(1 if flat else 0, 3)
        self.layout = torch.channels_last if flat else torch.channels_last_3d
        self.kind = "2d" if flat else "3d"
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
            graph = json.loads(metadata.get("graphs") or metadata["graph"])
            graph = graph.get("main", graph)  # version 1 has one graph, without a name
            self.layers = graph["layers"]
            for layer, following in zip(self.layers, [*self.layers[1:], {}], strict=True):
                if layer["op"] != "conv":
                    continue
                weights, bias = (file.get_tensor(layer[key]) for key in ("weights", "bias"))
                if following.get("op") == "depth_to_space":
                    scale = following["scale"]
                    weights = weights.reshape(weights.shape[3], *scale, -1).permute(0, 4, 1, 2, 3)
                    bias = bias[: weights.shape[1]]
                    layer.update(op="conv_transpose", stride=scale)
                    following["op"] = "copy"
                else:
                    weights = weights.permute(4, 3, 0, 1, 2)
                weights = weights[:, :, 0] if flat else weights
                layer["weights"] = weights.to(device, dtype, memory_format=self.layout)
                layer["bias"] = bias.to(device, dtype)

    def operate(self, layer: dict, inputs: list[torch.Tensor]) -> torch.Tensor:
        if layer["op"] in ("copy", "concat"):
            return torch.cat(inputs, 1) if len(inputs) > 1 else inputs[0]
        if layer["op"] == "upsample":
            return functional.interpolate(inputs[0], scale_factor=layer["scale"][self.axes])
        function = getattr(functional, layer["op"] + self.kind)
        stride = layer["stride"][self.axes]
        if layer["op"] == "max_pool":
            return function(inputs[0], layer["kernel"][self.axes], stride)
        padding = layer["padding"][self.axes]
        return function(inputs[0], layer["weights"], layer["bias"], stride, padding)

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        results = [x]
        for layer in self.layers:
            x = self.operate(layer, [results[i] for i in layer["inputs"]])
            x = x + results[layer["add"]] if "add" in layer else x
            results.append(torch.relu(x) if layer.get("relu") else x)
        return results[-1]


def milliseconds(network: Callable, shape: list[int], runs: int = 20) -> float:
    layout = torch.channels_last if len(shape) == 4 else torch.channels_last_3d
    batch = torch.randn(shape).to("cuda", torch.half, memory_format=layout)
    for _ in range(2):  # the first round warms up
        start = time.perf_counter()
        for _ in range(runs):
            network(batch)
        torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - start) / runs


def main(models: str, preset: str = "compact") -> None:
    if not torch.cuda.is_available():
        print("eager PyTorch: skipped, it sees no GPU")
        return
    torch.backends.cudnn.benchmark = True
    with torch.device("cuda"):
        ducts = WShapedNet(preset).eval().to(torch.half, memory_format=torch.channels_last).parts()
    lines = re.findall(r"network (\S+) (\S+) ([\d ]+): ([\d.]+)", sys.stdin.read())
    for method, graph, sizes, ours in lines:
        count, channels, depth, *size = map(int, sizes.split())
        network: Callable
        if method == "ducts":
            network, shape = ducts[graph], [depth, channels, *size]
        else:
            network = Eager(Path(models, f"{method}.safetensors"), depth == 1, "cuda", torch.half)
            shape = [count, channels, *[depth, *size][network.axes]]
        with torch.inference_mode():
            theirs = milliseconds(network, shape)
        ratio = theirs / float(ours)
        print(f"eager {method} {graph}: {theirs:.4f} ms a batch, {ratio:.2f} times ours")


if __name__ == "__main__":
    main(*sys.argv[1:])
