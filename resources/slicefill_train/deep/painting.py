"""Makes scans for structures that have none, and varies the look of real ones."""

import numpy as np
import torch

from .fields import Random, blur, log_uniform, pixel_grid, smooth_noise, warp, white_noise


def paint(
    random: Random, mask: torch.Tensor, labels: torch.Tensor, thickness: float
) -> torch.Tensor:
    """A CT-like or MR-like slab, with slices `thickness` pixels apart."""

    def texture(width: float) -> torch.Tensor:
        return smooth_noise(random, mask.shape, max(width / thickness, 0.7), width)

    # Other tissue, some of it as bright as the structure itself.
    image = 0.2 * random.random() * texture(20) + random.normal()
    for _ in range(random.integers(1, 5)):
        tissue = (4 * (texture(log_uniform(random, 4, 25)) - random.uniform(0, 1.3))).clamp(0, 1)
        image = image.lerp(torch.tensor(random.normal(0, random.choice([0.2, 1, 1.5]))), tissue)
    if random.random() < 0.7:
        tones = white_noise(random, [int(labels.max()) + 1])
        image = torch.where((labels > 0) & ~mask, tones[labels.long()], image)
    if random.random() < 0.5:  # a rim, such as fat or a wall
        rim = (6 * blur(mask.float(), 0, random.uniform(1, 3))).clamp(0, 1)
        image = image.lerp(torch.tensor(random.normal()), rim * (texture(15) + 0.7).clamp(0, 1))

    inside = log_uniform(random, 0.02, 0.35) * texture(log_uniform(random, 2, 12))
    if random.random() < 0.3:
        inside += random.normal() * (3 * (texture(log_uniform(random, 2, 8)) - 1.2)).clamp(0, 1)
    image = image.lerp(inside, blur(mask.float(), random.uniform(0, 0.6), random.uniform(0.3, 1)))

    # The anatomy is not exactly where a hand would outline it.
    slip = torch.stack([smooth_noise(random, mask.shape, 1, 8) for _ in range(2)], -1)
    image = warp(image, pixel_grid(mask.shape) + random.uniform(0.1, 0.8) * slip)
    image = blur(image, 0, log_uniform(random, 0.3, 1.3))
    grain = blur(white_noise(random, mask.shape), 0, random.uniform(0.3, 0.9))
    return image + log_uniform(random, 0.04, 0.5) * grain / grain.std()


def restyle(random: Random, image: torch.Tensor) -> torch.Tensor:
    """As another scanner, sequence or window might have shown it."""
    sample = image.flatten()[:: max(image.numel() // 2000, 1)].numpy()
    low, high = np.quantile(sample, [0.02, 0.98])
    image = (image - low) / max(high - low, 1e-6)
    if random.random() < 0.25:
        image = image.clamp(random.uniform(-0.2, 0.3), random.uniform(0.7, 1.2))
    if random.random() < 0.3:
        image = image + random.uniform(0, 0.2) * torch.sin(
            random.uniform(3, 9) * image + random.uniform(0, 7)
        )
    if random.random() < 0.4:
        image = image * torch.exp(
            random.uniform(0, 0.2) * smooth_noise(random, image.shape, 10, 30)
        )
    if random.random() < 0.15:  # brightness that varies from slice to slice
        image = image * (1 + 0.05 * white_noise(random, [len(image), 1, 1]))
    if random.random() < 0.15:
        image = blur(image, 0, random.uniform(0.5, 1.2))
    if random.random() < 0.3:
        image = image + log_uniform(random, 0.003, 0.05) * white_noise(random, image.shape)
    return -image if random.random() < 0.35 else image
