"""From a traced PyTorch network to the runner's layers."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx, nn
from torch.nn import functional

from ..layers import Attention, ChannelNorm, LocalSeparable, Previous
from .weights import Weighted

CONVOLUTIONS = (nn.Conv2d, nn.Conv3d, nn.ConvTranspose2d, nn.ConvTranspose3d)
POOLS = (nn.MaxPool2d, nn.MaxPool3d, nn.AvgPool2d, nn.AvgPool3d)
OWN_LAYERS = (Attention, ChannelNorm, LocalSeparable, Previous)
SUMS = (operator.add, torch.add)
PRODUCTS = (operator.mul, torch.mul)
# By module type, function or method name.
RELUS = (nn.ReLU, functional.relu, torch.relu, "relu")
FUNCTIONS = {
    "sigmoid": (nn.Sigmoid, torch.sigmoid, "sigmoid"),
    "tanh": (nn.Tanh, torch.tanh, "tanh"),
    "softsign": (nn.Softsign, functional.softsign),
}
# Operations that give other channels than those of their inputs, and have no weights that tell.
RESHAPING = ("slice", "attention", "local_separable")

Layer = dict[str, Any]


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return type(m) in OWN_LAYERS or super().is_leaf_module(m, module_qualified_name)


def _trace(network: nn.Module) -> fx.GraphModule:
    """As it behaves in evaluation mode. The result shares the network's modules."""
    modes = {part: part.training for part in network.modules()}
    try:
        traced = fx.GraphModule(network, _Tracer().trace(network.eval()))
    finally:
        for part, training in modes.items():
            part.training = training
    traced.graph.eliminate_dead_code()
    return traced


def _triple(value: Any, axes: int, depth: int = 1) -> list[int]:
    """One number for each of z, y and x; in a 2D network, z gets `depth`."""
    values = list(value) if isinstance(value, Sequence) else [value] * axes
    if any(number != int(number) for number in values):
        raise ValueError("sizes must be whole numbers")
    return [depth] * (3 - len(values)) + [int(number) for number in values]


class Translation:
    """The layers of a network, with batch norms, sums and ReLUs fused where they can be."""

    def __init__(self, network: nn.Module) -> None:
        self.layers: list[Layer] = []
        self.weighted: dict[int, Weighted] = {}  # by the layer's number
        self.steps: dict[int, str] = {}  # the name of the node that made each layer
        self.numbers: dict[Any, int] = {}  # the layer that gives each node's value; 0 is the input
        self.readers: dict[int, int] = {}
        self.traced = _trace(network)
        solid = nn.Conv3d | nn.ConvTranspose3d
        self.axes = 3 if any(isinstance(part, solid) for part in self.traced.modules()) else 2
        for node in self.traced.graph.nodes:
            try:
                number = self._translate(node, self._module(node))
            except ValueError as cause:
                raise ValueError(f"cannot export {node.name}: {cause}") from None
            for made in range(len(self.steps), len(self.layers)):
                self.steps[made + 1] = node.name
            self.numbers[node] = number
            # A node that shares its source's layer stands down in favour of its own readers.
            self.readers[number] = self.readers.get(number, 1) - 1 + len(node.users)

    def channels(self) -> int:
        """How many the input has, which shows in the first convolution that they all reach."""
        copies = {0: 1}  # how often each layer repeats the input's channels
        for number, layer in enumerate(self.layers, 1):
            if layer["op"] not in RESHAPING and all(source in copies for source in layer["inputs"]):
                parts = layer["inputs"] if layer["op"] == "concat" else layer["inputs"][:1]
                copies[number] = sum(copies[source] for source in parts)
                if layer["op"] == "conv":
                    return self.weighted[number].shape()[3] // copies[number]
        raise ValueError("cannot export a network without a convolution of its whole input")

    def _module(self, node: Any) -> Any:
        return self.traced.get_submodule(node.target) if node.op == "call_module" else None

    def _translate(self, node: fx.Node, module: Any) -> int:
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
            sources = [self._number(part) for part in parts]
            return self._append("concat", sources) if sources[1:] else sources[0]
        if not node.args:
            raise ValueError("its input must be a positional argument")
        source = self._number(node.args[0])
        in_place = getattr(module, "inplace", False) or node.kwargs.get("inplace")
        if in_place and self.readers[source] > 1:
            raise ValueError("it overwrites a value that is used elsewhere")
        kind = node.target if module is None else type(module)
        if kind in RELUS:
            number = source if self._can_extend(source) else self._append("copy", [source])
            self.layers[number - 1]["relu"] = True
            return number
        if node.kwargs:
            raise ValueError("the runner has no such operation with keyword arguments")
        for name, spellings in FUNCTIONS.items():
            if kind in spellings:
                return self._append("function", [source], function=name)
        if kind in SUMS:
            return self._sum(source, self._number(node.args[1]))
        if kind in PRODUCTS:
            return self._append("product", [source, self._number(node.args[1])])
        if kind is operator.getitem:
            return self._slice(source, node.args[1])
        if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
            return self._batch_norm(module, node.args[0])
        if isinstance(module, (*OWN_LAYERS, nn.GroupNorm)):
            return self._planar(module, [self._number(argument) for argument in node.args])
        if module is None:
            raise ValueError("the runner has no such operation")
        return self._translate_module(module, source)

    def _translate_module(self, module: Any, source: int) -> int:
        if isinstance(module, nn.Identity | nn.Dropout | nn.Dropout2d | nn.Dropout3d):
            return source
        if isinstance(module, CONVOLUTIONS):
            return self._convolution(module, source)
        if isinstance(module, POOLS):
            return self._pool(module, source)
        if isinstance(module, nn.Upsample) and module.scale_factor and not module.align_corners:
            op = {"nearest": "upsample", "bilinear": "bilinear"}.get(module.mode)
            if op:
                return self._append(op, [source], scale=_triple(module.scale_factor, self.axes))
        if isinstance(module, nn.GELU) and module.approximate == "tanh":
            return self._append("function", [source], function="gelu")
        if isinstance(module, nn.Hardtanh):
            limits = {"low": module.min_val, "high": module.max_val}
            return self._append("function", [source], function="clamp", **limits)
        raise ValueError(f"the runner has no {module}")

    def _planar(self, module: Any, sources: list[int]) -> int:
        """The layers that the runner applies to each plane by itself."""
        if self.axes == 3:
            raise ValueError("it is only for 2D networks")
        if isinstance(module, Attention):
            return self._append("attention", sources, heads=module.heads)
        if isinstance(module, LocalSeparable):
            return self._append("local_separable", sources, taps=module.taps)
        if isinstance(module, Previous):
            return self._append("previous", sources)
        if module.weight is None or module.weight.dim() != 1:
            raise ValueError("a norm must have one weight for each channel")
        if isinstance(module, nn.GroupNorm):
            extent = {"over": "group", "groups": module.num_groups}
        else:
            extent = {"over": "pixel"}
        number = self._append("norm", sources, epsilon=module.eps, **extent)
        self.weighted[number] = Weighted(module)
        return number

    def _batch_norm(self, norm: Any, before: Any) -> int:
        if norm.running_mean is None:
            raise ValueError("a batch norm must keep running statistics")
        source, conv = self._number(before), self._module(before)
        if isinstance(conv, CONVOLUTIONS) and len(before.users) == 1:
            self.weighted[source - 1 if conv.transposed else source] = Weighted(conv, norm)
            return source
        number = self._append("norm", [source], over="nothing")
        self.weighted[number] = Weighted(batch_norm=norm)
        return number

    def _slice(self, source: int, index: Any) -> int:
        match index:
            case (slice(start=None, stop=None, step=None), slice(step=None) as channels):
                first, end = channels.start or 0, channels.stop
                if isinstance(first, int) and isinstance(end, int) and 0 <= first < end:
                    return self._append("slice", [source], first=first, count=end - first)
        raise ValueError("only channels can be sliced, as [:, first:end]")

    def _pool(self, pool: Any, source: int) -> int:
        if pool.padding != 0 or getattr(pool, "dilation", 1) != 1 or pool.ceil_mode:
            raise ValueError("pooling must have no padding, dilation or ceil_mode")
        if getattr(pool, "divisor_override", None):
            raise ValueError("pooling must have no divisor_override")
        op = "max_pool" if isinstance(pool, nn.MaxPool2d | nn.MaxPool3d) else "mean_pool"
        kernel, stride = _triple(pool.kernel_size, self.axes), _triple(pool.stride, self.axes)
        return self._append(op, [source], kernel=kernel, stride=stride)

    def _convolution(self, conv: Any, source: int) -> int:
        if conv.groups != 1 or set(conv.dilation) != {1} or conv.padding_mode != "zeros":
            raise ValueError("a convolution must have one group, no dilation and zero padding")
        if isinstance(conv.padding, str):
            raise ValueError("give the padding as numbers")
        stride, padding = _triple(conv.stride, self.axes), _triple(conv.padding, self.axes, 0)
        self.weighted[len(self.layers) + 1] = Weighted(conv)
        if not conv.transposed:
            return self._append("conv", [source], stride=stride, padding=padding)
        if conv.kernel_size != conv.stride or any(padding) or any(conv.output_padding):
            raise ValueError("a transposed convolution's kernel must equal its stride, unpadded")
        # Its blocks do not overlap, so a 1x1 convolution can compute each pixel's block whole.
        stacked = self._append("conv", [source], stride=[1, 1, 1], padding=[0, 0, 0])
        return self._append("depth_to_space", [stacked], scale=stride)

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
