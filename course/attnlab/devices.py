"""Choosing where to compute."""

import torch


def best_device() -> torch.device:
    """CUDA or MPS when there is one, and the CPU otherwise."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    if torch.backends.mps.is_available():
        return torch.device("mps")
    return torch.device("cpu")
