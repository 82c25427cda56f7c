"""Clips of different lengths as one tensor."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def pad_clips(clips: list[Tensor], device: torch.device | None = None) -> tuple[Tensor, Tensor]:
    """B clips (T_b, C) to frames (B, largest T_b, C), and lengths (B,)."""
    lengths = torch.tensor([len(clip) for clip in clips], device=device)
    return pad_sequence(clips, batch_first=True).to(device), lengths
