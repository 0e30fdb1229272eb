"""Generated structures, for the kinds that the corpus has few of."""

import numpy as np
import torch

from .fields import Random, log_uniform, pixel_grid, smooth_noise


def _stamp(volume: np.ndarray, centre: np.ndarray, radius: float) -> None:
    low = np.clip(centre - radius, 0, volume.shape).astype(int)
    high = np.clip(centre + radius + 2, 0, volume.shape).astype(int)
    z, y, x = (np.arange(a, b) - c for a, b, c in zip(low, high, centre, strict=True))
    ball = z[:, None, None] ** 2 + y[:, None] ** 2 + x**2 <= radius**2
    volume[tuple(map(slice, low, high))] |= ball


def tree(random: Random) -> np.ndarray:
    """Winding tubes that branch and narrow, as vessels, ducts and bowel do."""
    volume = np.zeros((96, 112, 112), bool)
    winding = log_uniform(random, 0.03, 0.2)
    start = np.array(volume.shape) * random.uniform(0.35, 0.65, 3)
    heading, radius = random.normal(size=3), random.uniform(2.5, 8)
    branches = [(start, heading, radius), (start, -heading, radius)]
    while branches:
        position, heading, radius = branches.pop()
        turn = np.zeros(3)
        for _ in range(int(random.uniform(8, 26))):
            turn = 0.8 * turn + 0.5 * winding * random.normal(size=3)
            heading = heading / np.linalg.norm(heading) + turn
            position = position + heading * max(0.35 * radius, 0.9)
            radius *= random.uniform(0.975, 1.015)
            _stamp(volume, position, radius)
        if radius > 1.3 and (position > 0).all() and (position < volume.shape).all():
            for share, spread in ((0.85, 0.25), (random.uniform(0.45, 0.75), 0.8)):
                branches.append(
                    (position, heading + spread * random.normal(size=3), radius * share)
                )
    return volume


def _ellipsoid(
    random: Random, shape: tuple[int, ...], radius: float, wander: float
) -> torch.Tensor:
    """Distance from a random centre, where the surface of a tilted ellipsoid is at 1."""
    axes = [(torch.arange(n) - n * (0.5 + random.uniform(-wander, wander))) / radius for n in shape]
    points = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1)
    stretch = torch.from_numpy(np.eye(3) * 1.15 + 0.2 * random.normal(size=(3, 3))).float()
    return (points @ stretch).norm(dim=-1)


def lobes(random: Random) -> np.ndarray:
    """One body with lobes and folds; sometimes only its wall, or with a neighbour's imprint."""
    shape, radius = (72, 80, 80), random.uniform(14, 30)
    field = _ellipsoid(random, shape, radius, 0.02)
    for width, height in ((radius / 1.5, 0.25), (radius / 5, 0.1)):
        field += random.uniform(0.1, 1) * height * smooth_noise(random, shape, width, width)
    body = field < 1
    if random.random() < 0.35:
        body &= field > random.uniform(0.55, 0.85)
    elif random.random() < 0.4:
        body &= _ellipsoid(random, shape, radius, 0.25) > 1
    if random.random() < 0.4:  # open at one end, as a ventricle is
        body[: int(random.uniform(0.3, 0.5) * shape[0])] = False
    return body.numpy()


def lesions(random: Random) -> np.ndarray:
    """Separate lumps under one label."""
    shape = (72, 80, 80)
    roughness = random.uniform(0.03, 0.2) * smooth_noise(random, shape, 4, 4)
    lumps = [
        _ellipsoid(random, shape, log_uniform(random, 3, 14), 0.33) + roughness < 1
        for _ in range(random.integers(2, 9))
    ]
    return torch.stack(lumps).any(0).numpy()


def sweep(random: Random, count: int) -> torch.Tensor:
    """A disc, box, ring or line that moves and grows steadily, as people draw to try a tool."""
    share = torch.linspace(-0.5, 0.5, count)[:, None, None]
    speed = log_uniform(random, 0.3, 8) if random.random() < 0.6 else 0
    travel = min(speed * count, 44)
    half = log_uniform(random, 0.6, 16)
    size = half * (1 + share * random.uniform(-1, 1) * (random.random() < 0.5))
    aspect = log_uniform(random, 1, 30 / half) if random.random() < 0.4 else 1
    extent = int(travel + 3 * half * min(aspect, 30 / half) + 8)
    heading, turn = (random.uniform(0, 7) * (random.random() < 0.6) for _ in range(2))
    x, y = (pixel_grid((count, extent, extent)) + 0.5 * (1 - extent % 2)).unbind(-1)
    x, y = x - share * travel * np.cos(heading), y - share * travel * np.sin(heading)
    x, y = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    if random.random() < 0.7:
        outside = torch.hypot(x / aspect, y) - size
    else:
        outside = torch.maximum(x.abs() - size * aspect, y.abs() - size)
    wall = log_uniform(random, 1, 5) if half > 5 and random.random() < 0.4 else np.inf
    return (outside <= 0) & (outside > -wall)
