"""Writes a PyTorch network as a model file for the C runner (docs/model-format.md)."""

import copy
import json
import operator
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import fx, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

FORMAT_VERSION = 1

CONVOLUTIONS = (nn.Conv2d, nn.Conv3d)
TRANSPOSED_CONVOLUTIONS = (nn.ConvTranspose2d, nn.ConvTranspose3d)
RELUS = (functional.relu, torch.relu, "relu")
SUMS = (operator.add, torch.add)

Layer = dict[str, Any]


def export(network: nn.Module, path: Path, method: str, features: int) -> None:
    """Saves `network`, as it behaves in evaluation mode, with half-precision weights.

    Raises ValueError, naming the step, if the network does something that the runner cannot.
    """
    traced = fx.symbolic_trace(copy.deepcopy(network).cpu().float().eval())
    traced.graph.eliminate_dead_code()
    _fold_batch_norms(traced)
    translation = _Translation(traced)
    metadata = {
        "slicefill_format": str(FORMAT_VERSION),
        "method": method,
        "features": str(features),
        "graph": json.dumps({"channels": translation.channels(), "layers": translation.layers}),
    }
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(save(translation.tensors, metadata))
    partial.replace(path)


def _module(traced: fx.GraphModule, node: fx.Node) -> nn.Module | None:
    return traced.get_submodule(str(node.target)) if node.op == "call_module" else None


def _fold_batch_norms(traced: fx.GraphModule) -> None:
    for node in list(traced.graph.nodes):
        norm = _module(traced, node)
        if not isinstance(norm, nn.BatchNorm2d | nn.BatchNorm3d):
            continue
        source = node.args[0]
        conv: Any = _module(traced, source)
        if not isinstance(conv, CONVOLUTIONS + TRANSPOSED_CONVOLUTIONS) or len(source.users) > 1:
            raise ValueError(f"cannot export {node.name}: it must directly follow a convolution")
        # Under a new name, since the convolution may be called elsewhere without this norm.
        source.target = f"{source.name}_folded"
        traced.add_submodule(source.target, fuse_conv_bn_eval(conv, norm, conv.transposed))
        node.replace_all_uses_with(source)
        traced.graph.erase_node(node)


def _triple(value: Any, axes: int, depth: int = 1) -> list[int]:
    """One number for each of z, y and x; in a 2D network, z gets `depth`."""
    values = list(value) if isinstance(value, Sequence) else [value] * axes
    if any(number != int(number) for number in values):
        raise ValueError("sizes must be whole numbers")
    return [depth] * (3 - len(values)) + [int(number) for number in values]


class _Translation:
    """The layers and tensors of a traced network, with sums and ReLUs fused where they can be."""

    def __init__(self, traced: fx.GraphModule) -> None:
        self.layers: list[Layer] = []
        self.tensors: dict[str, torch.Tensor] = {}
        self.numbers: dict[Any, int] = {}  # the layer that gives each node's value; 0 is the input
        self.readers: dict[int, int] = {}
        is_3d = any(isinstance(part, nn.Conv3d | nn.ConvTranspose3d) for part in traced.modules())
        self.axes = 3 if is_3d else 2
        for node in traced.graph.nodes:
            try:
                number = self._translate(node, _module(traced, node))
            except ValueError as cause:
                raise ValueError(f"cannot export {node.name}: {cause}") from None
            self.numbers[node] = number
            # A node that shares its source's layer stands down in favour of its own readers.
            self.readers[number] = self.readers.get(number, 1) - 1 + len(node.users)

    def channels(self) -> int:
        """How many the input has, which shows in the first convolution that it reaches."""
        copies = {0: 1}  # how often each layer repeats the input's channels
        for number, layer in enumerate(self.layers, 1):
            if all(source in copies for source in layer["inputs"]):
                copies[number] = sum(copies[source] for source in layer["inputs"])
                if layer["op"] == "conv":
                    return self.tensors[layer["weights"]].shape[3] // copies[number]
        raise ValueError("cannot export a network without a convolution")

    def _translate(self, node: fx.Node, module: nn.Module | None) -> int:
        if node.op == "placeholder":
            if self.numbers:
                raise ValueError("a network has one input")
            return 0
        if node.op == "output":
            source = self._number(node.args[0])
            return source if source == len(self.layers) else self._append("copy", [source])
        if node.target is torch.cat:
            parts: Any = node.args[0]
            if (node.args[1:] or (node.kwargs.get("dim"),)) != (1,):
                raise ValueError("only channels can be concatenated")
            return self._append("concat", [self._number(part) for part in parts])
        if not node.args:
            raise ValueError("its input must be a positional argument")
        source = self._number(node.args[0])
        if node.target in SUMS and not node.kwargs:
            return self._sum(source, self._number(node.args[1]))
        if isinstance(module, nn.ReLU) or (module is None and node.target in RELUS):
            in_place = getattr(module, "inplace", False) or node.kwargs.get("inplace")
            if in_place and self.readers[source] > 1:
                raise ValueError("it overwrites a value that is used elsewhere")
            number = source if self._can_extend(source) else self._append("copy", [source])
            self.layers[number - 1]["relu"] = True
            return number
        if module is None:
            raise ValueError("the runner has no such operation")
        return self._translate_module(module, source)

    def _translate_module(self, module: Any, source: int) -> int:
        if isinstance(module, nn.Identity | nn.Dropout | nn.Dropout2d | nn.Dropout3d):
            return source
        if isinstance(module, CONVOLUTIONS + TRANSPOSED_CONVOLUTIONS):
            return self._convolution(module, source)
        if isinstance(module, nn.Upsample) and module.mode == "nearest" and module.scale_factor:
            return self._append("upsample", [source], scale=_triple(module.scale_factor, self.axes))
        if isinstance(module, nn.MaxPool2d | nn.MaxPool3d):
            if module.padding != 0 or module.dilation != 1 or module.ceil_mode:
                raise ValueError("pooling must have no padding, dilation or ceil_mode")
            kernel = _triple(module.kernel_size, self.axes)
            stride = _triple(module.stride, self.axes)
            return self._append("max_pool", [source], kernel=kernel, stride=stride)
        raise ValueError(f"the runner has no {module}")

    def _convolution(self, conv: Any, source: int) -> int:
        if conv.groups != 1 or set(conv.dilation) != {1} or conv.padding_mode != "zeros":
            raise ValueError("a convolution must have one group, no dilation and zero padding")
        if isinstance(conv.padding, str):
            raise ValueError("give the padding as numbers")
        weights = conv.weight if conv.weight.dim() == 5 else conv.weight[:, :, None]
        bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias
        stride, padding = _triple(conv.stride, self.axes), _triple(conv.padding, self.axes, 0)
        if not conv.transposed:
            return self._append_conv(source, weights.permute(2, 3, 4, 1, 0), bias, stride, padding)
        if conv.kernel_size != conv.stride or any(padding) or any(conv.output_padding):
            raise ValueError("a transposed convolution's kernel must equal its stride, unpadded")
        # Its blocks do not overlap, so a 1x1 convolution can compute each pixel's block whole.
        blocks = weights.permute(0, 2, 3, 4, 1).reshape(1, 1, 1, conv.in_channels, -1)
        bias = bias.repeat(blocks.shape[-1] // conv.out_channels)
        stacked = self._append_conv(source, blocks, bias, [1, 1, 1], [0, 0, 0])
        return self._append("depth_to_space", [stacked], scale=stride)

    def _append_conv(
        self,
        source: int,
        weights: torch.Tensor,
        bias: torch.Tensor,
        stride: list[int],
        padding: list[int],
    ) -> int:
        names = {}
        for role, tensor in (("weights", weights), ("bias", bias)):
            names[role] = f"{len(self.layers) + 1}.{role}"
            self.tensors[names[role]] = tensor.detach().half().contiguous()
            if not self.tensors[names[role]].isfinite().all():
                raise ValueError(f"half precision cannot hold its {role}")
        return self._append("conv", [source], stride=stride, padding=padding, **names)

    def _sum(self, a: int, b: int) -> int:
        earlier, later = sorted((a, b))
        if earlier == later or not self._can_extend(later, "add", "relu"):
            # The runner adds in place to the addend, so that is best the one with no other reader.
            if self.readers[later] == 1:
                earlier, later = later, earlier
            later = self._append("copy", [later])
        self.layers[later - 1]["add"] = earlier
        return later

    def _can_extend(self, number: int, *absent: str) -> bool:
        """Whether a step can be fused into this layer, which nothing else then sees unchanged."""
        return (
            number > 0
            and self.readers[number] == 1
            and self.layers[number - 1].keys().isdisjoint(absent)
        )

    def _number(self, argument: object) -> int:
        if not isinstance(argument, fx.Node):
            raise ValueError(f"{argument} is not the result of a layer")
        return self.numbers[argument]

    def _append(self, op: str, inputs: list[int], **settings: Any) -> int:
        self.layers.append({"op": op, "inputs": inputs, **settings})
        return len(self.layers)
