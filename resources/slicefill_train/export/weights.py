"""A layer's weights, from PyTorch's modules to a model file's tensors and back."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

# The runner ignores the last. It is there so that training can go on from the file.
ROLES = ("weights", "bias", "batch_norm")


@dataclass(frozen=True)
class Weighted:
    """A convolution or norm, a batch norm, or a convolution with a batch norm folded into it."""

    module: Any = None
    batch_norm: Any = None

    def shape(self) -> torch.Size:
        """Of the stored weights, whose last axis is the result's channels."""
        if self.module is None:
            return torch.Size([self.batch_norm.num_features])
        view = self._view()
        return torch.Size([1, 1, 1, len(view), view[0].numel()]) if self._spreads() else view.shape

    @torch.no_grad()
    def stored(self) -> dict[str, torch.Tensor]:
        weights = torch.ones(self.shape()) if self.module is None else self._view().cpu().float()
        bias = getattr(self.module, "bias", None)
        bias = torch.zeros(weights.shape[-1]) if bias is None else bias.cpu().float()
        extras = {}
        if self.batch_norm is not None:
            extras["batch_norm"] = state = _state(self.batch_norm)
            scale, shift = _affine(state, self.batch_norm.eps)
            weights, bias = weights * scale, bias * scale + shift
        weights = weights.to(torch.half, copy=True, memory_format=torch.contiguous_format)
        bias = bias.repeat(self.shape()[-1] // len(bias))
        return {"weights": weights.view(self.shape()), "bias": bias.half(), **extras}

    def fits(self, tensors: dict[str, torch.Tensor]) -> bool:
        shapes: dict[str, tuple[int, ...]] = {"weights": self.shape(), "bias": self.shape()[-1:]}
        if self.batch_norm is not None:
            if self.module is None or "batch_norm" in tensors:
                shapes["batch_norm"] = (4, self.batch_norm.num_features)
        elif self.module.bias is None and tensors["bias"].any():
            return False
        else:
            shapes |= {role: tensors[role].shape for role in tensors.keys() - shapes}
        return shapes == {role: tensor.shape for role, tensor in tensors.items()}

    @torch.no_grad()
    def restore(self, tensors: dict[str, torch.Tensor]) -> None:
        norm = self.batch_norm
        if norm is not None:
            # Version 1 has only the folded weights, which a norm that does nothing leaves right.
            neutral = torch.tensor([[1], [0], [0], [1 - norm.eps]]).expand(4, norm.num_features)
            for own, row in zip(_vectors(norm), tensors.get("batch_norm", neutral), strict=True):
                if own is not None:
                    own.copy_(row)
        if self.module is None:
            return
        view = self._view()
        weights = tensors["weights"].float().view(view.shape)
        bias = tensors["bias"].float()[: view.shape[-1]]
        if norm is not None:
            scale, shift = _affine(_state(norm), norm.eps)
            inverse = torch.where(scale == 0, 0, 1 / scale)
            weights, bias = weights * inverse, (bias - shift) * inverse
        view.copy_(weights)
        if self.module.bias is not None:
            self.module.bias.copy_(bias)
        elif norm is not None:
            norm.running_mean -= bias.to(norm.running_mean)

    def _spreads(self) -> bool:
        return isinstance(self.module, nn.ConvTranspose2d | nn.ConvTranspose3d)

    def _view(self) -> torch.Tensor:
        """The module's own weights, in the order in which they are stored."""
        weights: torch.Tensor = self.module.weight.detach()
        if weights.dim() == 1:
            return weights
        weights = weights if weights.dim() == 5 else weights[:, :, None]
        return weights.permute((0, 2, 3, 4, 1) if self._spreads() else (2, 3, 4, 1, 0))


def _vectors(norm: Any) -> list[Any]:
    return [norm.weight, norm.bias, norm.running_mean, norm.running_var]


def _state(norm: Any) -> torch.Tensor:
    weight, bias, mean, variance = _vectors(norm)
    weight = torch.ones_like(mean) if weight is None else weight
    bias = torch.zeros_like(mean) if bias is None else bias
    return torch.stack([weight, bias, mean, variance]).cpu().float()


def _affine(state: torch.Tensor, epsilon: float) -> tuple[torch.Tensor, torch.Tensor]:
    """What a batch norm multiplies each channel by, and what it then adds."""
    weight, bias, mean, variance = state
    scale = weight * torch.rsqrt(variance + epsilon)
    return scale, bias - mean * scale
