"""Our answers to the labs before 03_positions."""

import math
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


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """A softmax over the last axis in which blocked entries get a weight of 0.

    scores:  (..., L)
    mask:    bool, broadcasts to the shape of scores
    returns: (..., L). Each row sums to 1, or is all 0 if it is fully blocked
    """
    lowest = torch.finfo(scores.dtype).min
    weights = scores.masked_fill(mask, lowest).softmax(dim=-1)
    return weights.masked_fill(mask, 0.0)


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Scaled dot-product attention.

    q:       (..., Lq, d)
    k:       (..., Lk, d)
    v:       (..., Lk, dv)
    mask:    bool, broadcasts to (..., Lq, Lk)
    returns: output (..., Lq, dv), and weights (..., Lq, Lk)
    """
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
    weights = scores.softmax(dim=-1) if mask is None else masked_softmax(scores, mask)
    return weights @ v, weights


def split_heads(x: Tensor, num_heads: int) -> Tensor:
    """(B, L, C) to (B, h, L, d), where h is num_heads and d = C / h."""
    batch, length, channels = x.shape
    return x.reshape(batch, length, num_heads, channels // num_heads).transpose(1, 2)


def merge_heads(x: Tensor) -> Tensor:
    """(B, h, L, d) to (B, L, C), where C = h * d."""
    batch, num_heads, length, size = x.shape
    return x.transpose(1, 2).reshape(batch, length, num_heads * size)


class MultiHeadAttention(nn.Module):
    def __init__(self, dim: int, num_heads: int, bias: bool = True) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.q_proj = nn.Linear(dim, dim, bias=bias)
        self.k_proj = nn.Linear(dim, dim, bias=bias)
        self.v_proj = nn.Linear(dim, dim, bias=bias)
        self.out_proj = nn.Linear(dim, dim, bias=bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        attn_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """
        query:            (B, Lq, dim)
        key, value:       (B, Lk, dim)
        key_padding_mask: bool (B, Lk)
        attn_mask:        bool (Lq, Lk)
        returns:          output (B, Lq, dim), and each head's weights (B, h, Lq, Lk)
        """
        q = split_heads(self.q_proj(query), self.num_heads)
        k = split_heads(self.k_proj(key), self.num_heads)
        v = split_heads(self.v_proj(value), self.num_heads)
        mask = attn_mask
        if key_padding_mask is not None:
            padding = key_padding_mask[:, None, None, :]
            mask = padding if attn_mask is None else padding | attn_mask
        heads, weights = attention(q, k, v, mask)
        return self.out_proj(merge_heads(heads)), weights
