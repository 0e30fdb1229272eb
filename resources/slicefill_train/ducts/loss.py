"""The paper's structure-aware loss. docs/w-shaped-net.md says where it departs from the paper."""

import torch
from torch.nn import functional

from . import interpolator, segmenter
from .examples import Batch
from .interpolator import DISTANCE, FAR, NEAR, POSITION
from .network import WShapedNet
from .segmenter import DUCTS, LIVER, VESSELS

SOFTNESS = 0.15  # Charbonnier's epsilon, as a share of the soft-tissue window
OUTSIDE_WINDOW = 0.15  # how much an error in air or bone counts
LEAST_SSIM = 0.25  # since the real slices' loss is divided by it


def _charbonnier(slices: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    error = (slices.clamp(-0.5, 0.5) - truth.clamp(-0.5, 0.5)).lerp(slices - truth, OUTSIDE_WINDOW)
    return (error**2 + SOFTNESS**2).sqrt().mean((1, 2, 3)) - SOFTNESS


def ssim(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """The mean over squares of 7 pixels, for values from 0 to 1."""
    planes = torch.cat([first, second, first**2 + second**2, first * second], 1)
    a, b, squares, product = functional.avg_pool2d(planes, 7, 1).unbind(1)
    brightness = (2 * a * b + 0.01**2) / (a * a + b * b + 0.01**2)
    structure = (2 * (product - a * b) + 0.03**2) / (squares - a * a - b * b + 0.03**2)
    return (brightness * structure).mean()


def region_loss(logits: torch.Tensor, answers: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Cross-entropy plus Dice loss, for each channel."""
    logits, axes = logits.float(), (0, 2, 3)
    entropy = functional.binary_cross_entropy_with_logits(logits, answers, reduction="none")
    chances = logits.sigmoid()
    shared, sizes = (
        (chances * answers * weights).sum(axes),
        ((chances + answers) * weights).sum(axes),
    )
    return 4 * (entropy * weights).mean(axes) + 1 - (2 * shared + 10) / (sizes + 10)


def segment(network: WShapedNet, batch: Batch, generated: torch.Tensor) -> torch.Tensor:
    """Logits for the near, far and generated slices."""
    count = len(batch.median)
    inputs = batch.inputs[-count:]
    slices = torch.cat([inputs[:, :4], batch.outermost, generated[-count:]], 1)
    slices = (slices * interpolator.UNIT + interpolator.CENTRE - batch.median) / segmenter.UNIT
    near, far, near_outer, far_outer, near_outermost, far_outermost, made = slices.unbind(1)
    position, distance, zero = inputs[:, POSITION], inputs[:, DISTANCE], torch.zeros_like(near)
    views = (
        (near_outer, near, far, near_outermost, far_outer, zero, zero, distance),
        (near, far, far_outer, near_outer, far_outermost, zero, zero, distance),
        (near, made, far, near_outer, far_outer, zero + 1, position, distance),
    )
    stacked = torch.cat([torch.stack(view, 3) for view in views]).permute(0, 3, 1, 2)
    part = network.segmenter
    coarsest, *skips = part.encode(stacked)
    real = part.begin_decoding(
        coarsest[: 2 * count], lambda x: torch.cat([torch.zeros_like(x[:count]), x[:count]])
    )
    alone = part.begin_decoding(coarsest[2 * count :], None)
    return part.finish_decoding(torch.cat([real, alone]), skips).unflatten(0, (3, count))


def _interpolation_loss(batch: Batch, generated: torch.Tensor) -> torch.Tensor:
    """As a share of linear interpolation's, so that a decibel is worth the same on any scan."""
    near, far, position = (batch.inputs[:, i, None] for i in (NEAR, FAR, POSITION))
    usual = _charbonnier(near.lerp(far, 0.5 - position / 4), batch.hidden) + 1e-3
    return (
        _charbonnier(generated, batch.hidden) / usual * batch.real
    ).sum() / batch.real.sum().clamp(min=1)


def losses(network: WShapedNet, batch: Batch, weigh_by_ssim: bool) -> torch.Tensor:
    """The Charbonnier loss, the weighted region loss, and two parts of the latter to be shown."""
    with torch.autocast(batch.inputs.device.type, torch.bfloat16, cache_enabled=False):
        generated = network.interpolator(batch.inputs.contiguous(memory_format=torch.channels_last))
        if not len(batch.median):
            return functional.pad(_interpolation_loss(batch, generated)[None], [0, 3])
        logits = segment(network, batch, generated)

    shown = [
        (x[-len(batch.median) :].detach() + 0.5).clamp(0, 1) for x in (generated, batch.hidden)
    ]
    quality = ssim(*shown).clamp(min=LEAST_SSIM) if weigh_by_ssim else 1
    # A thin duct counts for more than its area, since losing it breaks the tree.
    ducts, weights = batch.answers[:, :, DUCTS], batch.weights.clone()
    weights[:, :, DUCTS] *= 1 + 2 * ducts * (1 - functional.avg_pool2d(ducts, 7, 1, 3))
    near, far, made = map(region_loss, logits, batch.answers, weights)
    region = ((near + far) / quality + quality * made) / 3
    total = 1.5 * region[DUCTS] + region[VESSELS] + 0.2 * region[LIVER]
    return torch.stack([_interpolation_loss(batch, generated), total, *made[:LIVER]])
