"""Keeps the latest examples on the network's device, and draws batches from them there."""

from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import torch
from torch.utils.data import DataLoader

from .examples import Examples, Parcel
from .network import FEATURES

USES = 3  # of one example, on average and differently turned; more on a GPU that outruns the CPU
FIRST_PIXELS, CARD_PIXELS = 12_000_000, 160_000_000
BYTES_A_PIXEL = 2 * (FEATURES + 1)


class Batch(NamedTuple):
    features: torch.Tensor  # [crop, channel, row, column], stored channels-last
    targets: torch.Tensor  # [crop, row, column]: the share of each pixel that is inside


class Ring:
    """Crops of one size. New ones replace the oldest."""

    def __init__(self, size: int, capacity: int, device: str) -> None:
        shape = capacity, size, size, FEATURES + 1
        self.crops = torch.empty(shape, dtype=torch.bfloat16, device=device)
        self.added, self.filled = 0, torch.zeros((), dtype=torch.long, device=device)
        pixels = torch.arange(size**2, device=device).view(size, size)
        self.turns = torch.stack([side.rot90(n) for side in (pixels, pixels.T) for n in range(4)])

    def add(self, crops: torch.Tensor) -> None:
        while len(crops):
            room = self.crops[self.added % len(self.crops) :][: len(crops)]
            room.copy_(crops[: len(room)], non_blocking=True)
            self.added, crops = self.added + len(room), crops[len(room) :]
        self.filled.fill_(min(self.added, len(self.crops)))

    def draw(self, count: int) -> Batch:
        """Turned and flipped at random, with no number passing to or from the host."""
        chosen, turn = torch.randint(2**31 - 1, (2, count), device=self.crops.device)
        first_pixels = chosen % self.filled * self.turns[0].numel()
        pixels = first_pixels[:, None, None] + self.turns[turn % len(self.turns)]
        drawn = self.crops.flatten(0, 2)[pixels]
        features = drawn[..., :FEATURES].contiguous().permute(0, 3, 1, 2)
        return Batch(features, drawn[..., FEATURES].float())


def _pixels(parcel: Parcel) -> int:
    return sum(crops[..., 0].numel() for crops in parcel.values())


class Pool:
    """Gives about `pixels` a step, as one batch for each size, whose shapes never change."""

    def __init__(self, examples: Examples, workers: int, pixels: int, device: str) -> None:
        self.pixels, self.on_card = pixels, device == "cuda"
        self.parcels = iter(DataLoader(examples, None, num_workers=workers))
        first, self.made, self.drawn = [], 0, 0  # in pixels
        while self.made < min(FIRST_PIXELS, 128 * pixels):
            first.append(next(self.parcels))
            self.made += _pixels(first[-1])
        self.head_start = capacity = self.made
        if self.on_card:
            capacity = max(
                capacity, min(CARD_PIXELS, torch.cuda.mem_get_info()[0] // 4 // BYTES_A_PIXEL)
            )
        crops = Counter[int]()
        for parcel in first:
            crops.update({size: len(parcel[size]) for size in parcel})
        self.counts = {size: max(round(crops[size] * pixels / self.made), 1) for size in crops}
        self.rings = {
            size: Ring(size, crops[size] * capacity // self.made, device) for size in crops
        }
        for parcel in first:
            self._add(parcel)
        # A DataLoader cannot be asked whether a parcel is ready, but a future can.
        self.receiver = ThreadPoolExecutor(1)
        self.coming = deque(self.receiver.submit(next, self.parcels) for _ in range(workers))

    def _add(self, parcel: Parcel) -> None:
        for size in parcel.keys() & self.rings:
            self.rings[size].add(parcel[size].pin_memory() if self.on_card else parcel[size])

    def refresh(self) -> None:
        """Takes in new examples for one step. A GPU does not wait for them."""
        self.drawn += self.pixels
        while self.made - self.head_start < self.drawn / USES:
            if self.on_card and not self.coming[0].done():
                return
            parcel = self.coming.popleft().result()
            self.coming.append(self.receiver.submit(next, self.parcels))
            self._add(parcel)
            self.made += _pixels(parcel)

    def draw(self) -> list[Batch]:
        return [self.rings[size].draw(count) for size, count in self.counts.items()]

    def close(self) -> None:
        self.receiver.shutdown(cancel_futures=True)
        del self.parcels, self.coming  # which ends the workers
