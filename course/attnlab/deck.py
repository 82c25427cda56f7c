"""Drawing examples so that none comes twice until all have been used."""

import torch
from torch import Tensor


class Deck:
    """Deals the indices below `size` in random order, and shuffles again when they run out."""

    def __init__(self, size: int, generator: torch.Generator) -> None:
        self.size, self.generator = size, generator
        self.left = torch.zeros(0, dtype=torch.long)

    def deal(self, count: int) -> Tensor:
        while len(self.left) < count:
            self.left = torch.cat([self.left, torch.randperm(self.size, generator=self.generator)])
        dealt, self.left = self.left[:count], self.left[count:]
        return dealt
