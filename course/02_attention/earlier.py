"""Our answers to the labs before 02_attention."""

import torch
from torch import Tensor, nn


def pad_lines(images: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Pad images on the right with zeros, and stack them in their given order.

    images:  B tensors (C, H, W_b), which differ only in width
    returns: batch (B, C, H, largest W_b), and widths, a long tensor (B,) on the same device
    """
    widths = [image.shape[-1] for image in images]
    channels, height, _ = images[0].shape
    batch = images[0].new_zeros(len(images), channels, height, max(widths))
    for i, image in enumerate(images):
        batch[i, :, :, : widths[i]] = image
    return batch, torch.tensor(widths, device=batch.device)


def downsampling_factor(encoder: nn.Module) -> int:
    """How many columns of pixels one column of the encoder's output stands for."""
    factor = 1
    for layer in encoder.modules():
        if isinstance(layer, (nn.Conv2d, nn.MaxPool2d)):
            factor *= layer.stride if isinstance(layer.stride, int) else layer.stride[1]
    return factor


def padding_mask(lengths: Tensor, max_len: int) -> Tensor:
    """Mark the positions that are padding.

    lengths: long (B,)
    returns: bool (B, max_len), True past the end of each sequence
    """
    positions = torch.arange(max_len, device=lengths.device)
    return positions >= lengths[:, None]


def image_padding_mask(features: Tensor, widths: Tensor, factor: int) -> Tensor:
    """Mark the cells of a feature grid that stand for nothing but padding.

    features: (B, C, H, W), the encoder's output
    widths:   long (B,), each line's width in pixels
    factor:   pixels for each column of features
    returns:  bool (B, H, W)
    """
    _, _, height, width = features.shape
    real_columns = (widths + factor - 1) // factor
    return padding_mask(real_columns, width)[:, None, :].repeat(1, height, 1)


def causal_mask(length: int, device: torch.device | None = None) -> Tensor:
    """Stop each position from seeing later ones.

    returns: bool (length, length) on `device`
    """
    positions = torch.arange(length, device=device)
    return positions[None, :] > positions[:, None]
