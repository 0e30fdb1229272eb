"""Which slices of a body someone draws. They count from its first, and it has `count`."""

import numpy as np

from ..deep.fields import Random

EVERY = np.array([2, 3, 4, 5, 6, 8, 10])
EVERY_ODDS = np.array([8, 12, 45, 13, 8, 10, 4]) / 100


def _every(random: Random, count: int) -> int:
    return min(int(random.choice(EVERY, p=EVERY_ODDS)), max(count // 2, 2))


def regular(random: Random, count: int) -> np.ndarray:
    """Every so-manyth slice of the scan, wherever the tips fall; sometimes not quite."""
    every = _every(random, count)
    slices = np.arange(random.integers(every), count, every)
    return slices + random.integers(-1, 2, len(slices)) * (random.random() < 0.08)


def with_tips(random: Random, count: int) -> np.ndarray:
    if random.random() < 0.25:
        return np.r_[0, regular(random, count), count - 1]
    return np.linspace(0, count - 1, -(-(count - 1) // _every(random, count)) + 1)


def finished(_random: Random, count: int) -> np.ndarray:
    return np.arange(count)


def few(random: Random, count: int) -> np.ndarray:
    """Spread over the body by eye."""
    shares = np.linspace(0, 1, 2 + random.choice([2, 3, 3, 3, 3, 4, 5]))[1:-1]
    return (count - 1) * (shares + random.uniform(0, 0.09) * random.normal(size=len(shares)))


def single(random: Random, count: int) -> np.ndarray:
    return (count - 1) * random.beta(5, 5, 1)


def begun(random: Random, count: int) -> np.ndarray:
    """A few slices close together, anywhere."""
    return single(random, count) + random.integers(1, 4) * np.arange(-1, random.integers(1, 3))


def corrected(random: Random, count: int) -> np.ndarray:
    """An extended slice was redrawn at each end."""
    slices = (few, single)[random.random() < 0.3](random, count).clip(0, count - 1)
    return np.r_[random.uniform(0, slices.min()), slices, random.uniform(slices.max(), count - 1)]


HABITS = {with_tips: 29, finished: 3, regular: 24, few: 29, single: 9, begun: 3, corrected: 3}


def draw(random: Random, count: int) -> np.ndarray:
    odds = np.array(list(HABITS.values()))
    habit = list(HABITS)[random.choice(len(odds), p=odds / odds.sum())]
    return np.unique(habit(random, count).round().clip(0, count - 1).astype(int))
