"""Our answers to the labs before 05_decoding."""

import math
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from collections.abc import Callable
from typing import Any
import cv2
import numpy as np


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


def sinusoidal_encoding(positions: Tensor, dim: int) -> Tensor:
    """Encode each position as `dim` numbers. `dim` is even.

    positions: long, of any shape (...)
    returns:   float32 (..., dim)
    """
    k = torch.arange(dim // 2, device=positions.device)
    speeds = 10000 ** (-2 * k / dim)
    angles = positions[..., None] * speeds
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)


def encoding_2d(height: int, width: int, dim: int, device: torch.device | None = None) -> Tensor:
    """Encode each cell of a grid by its row and its column. `dim` is a multiple of 4.

    returns: float32 (height, width, dim) on `device`
    """
    half = dim // 2
    rows = sinusoidal_encoding(torch.arange(height, device=device), dim)[:, :half]
    columns = sinusoidal_encoding(torch.arange(width, device=device), dim)[:, :half]
    rows = rows[:, None, :].expand(height, width, half)
    columns = columns[None, :, :].expand(height, width, half)
    return torch.cat([rows, columns], dim=-1)


def flatten_features(features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Add 2D positions to a grid of features, and flatten it row by row.

    features: (B, C, H, W)
    mask:     bool (B, H, W)
    returns:  sequence (B, H * W, C), and its mask (B, H * W)
    """
    _, channels, height, width = features.shape
    grid = features.permute(0, 2, 3, 1)
    grid = grid + encoding_2d(height, width, channels, features.device)
    return grid.flatten(1, 2), mask.flatten(1)


def rotary(x: Tensor, positions: Tensor) -> Tensor:
    """Turn each pair of channels by an angle that grows with the position. d is even.

    x:         (..., L, d)
    positions: long (L,)
    returns:   (..., L, d)
    """
    encoding = sinusoidal_encoding(positions, x.shape[-1])
    sin, cos = encoding[:, 0::2], encoding[:, 1::2]
    even, odd = x[..., 0::2], x[..., 1::2]
    turned = [even * cos - odd * sin, even * sin + odd * cos]
    return torch.stack(turned, dim=-1).flatten(-2)


class DecoderLayer(nn.Module):
    def __init__(self, dim: int, num_heads: int, ff_dim: int) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(dim, num_heads, batch_first=True)
        self.cross_attn = nn.MultiheadAttention(dim, num_heads, batch_first=True)
        self.linear1 = nn.Linear(dim, ff_dim)
        self.linear2 = nn.Linear(ff_dim, dim)
        self.norm1 = nn.LayerNorm(dim)
        self.norm2 = nn.LayerNorm(dim)
        self.norm3 = nn.LayerNorm(dim)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """
        tgt:                     (B, Lt, dim)
        memory:                  (B, Li, dim)
        tgt_mask:                bool (Lt, Lt)
        memory_mask:             bool (Lt, Li)
        tgt_key_padding_mask:    bool (B, Lt)
        memory_key_padding_mask: bool (B, Li)
        returns: output (B, Lt, dim), and the cross-attention's weights (B, Lt, Li)
        """
        recalled, _ = self.self_attn(
            tgt, tgt, tgt, attn_mask=tgt_mask, key_padding_mask=tgt_key_padding_mask
        )
        x = self.norm1(tgt + recalled)
        seen, weights = self.cross_attn(
            x, memory, memory, attn_mask=memory_mask, key_padding_mask=memory_key_padding_mask
        )
        x = self.norm2(x + seen)
        x = self.norm3(x + self.linear2(F.relu(self.linear1(x))))
        return x, weights


def reader_decode(
    reader: Any, tokens: Tensor, memory: Tensor, memory_padding: Tensor
) -> tuple[Tensor, Tensor]:
    """At each position, score every token that could come next.

    reader:         a Reader, or any model with its dim, embedding, layers and predict
    tokens:         long (B, L)
    memory:         (B, Li, dim), with its positions already added
    memory_padding: bool (B, Li)
    returns:        logits (B, L, VOCAB_SIZE), and the last layer's weights (B, L, Li)
    """
    length = tokens.shape[1]
    positions = torch.arange(length, device=tokens.device)
    x = reader.embedding(tokens) + sinusoidal_encoding(positions, reader.dim)
    future = causal_mask(length, tokens.device)
    for layer in reader.layers:
        x, weights = layer(x, memory, tgt_mask=future, memory_key_padding_mask=memory_padding)
    return reader.predict(x), weights


def teacher_forcing_loss(logits: Tensor, tokens: Tensor, pad_id: int) -> Tensor:
    """The mean cross-entropy of predicting each next token.

    logits:  (B, L, V), what the reader gave for all of `tokens`
    tokens:  long (B, L), not yet shifted
    returns: a tensor with no axes
    """
    predictions = logits[:, :-1].flatten(0, 1)
    targets = tokens[:, 1:].flatten()
    return F.cross_entropy(predictions, targets, ignore_index=pad_id)


def token_accuracy(logits: Tensor, targets: Tensor, pad_id: int) -> float:
    """The share of all real targets in the batch that are predicted correctly.

    logits:  (B, L, V)
    targets: long (B, L), of which at least one is not `pad_id`
    """
    real = targets != pad_id
    correct = logits.argmax(dim=-1) == targets
    return correct[real].float().mean().item()


def greedy_decode(
    decode: Callable[[Tensor], Tensor], start: Tensor, end_id: int, max_steps: int
) -> list[list[int]]:
    """Write all lines together. Stop as soon as every line has ended, or after `max_steps` steps.

    decode:  takes tokens, long (B, L), and returns logits (B, L, V)
    start:   long (B, 1), the start token of each line
    returns: what each line wrote before its first end token, without the start token.
             A line that never ends keeps all `max_steps` tokens
    """
    tokens = start
    ended = torch.zeros(len(start), dtype=torch.bool, device=start.device)
    for _ in range(max_steps):
        best = decode(tokens)[:, -1].argmax(dim=-1)
        tokens = torch.cat([tokens, best[:, None]], dim=1)
        ended = ended | (best == end_id)
        if ended.all():
            break
    lines = tokens[:, 1:].tolist()
    return [line[: line.index(end_id)] if end_id in line else line for line in lines]


def attention_overlay(weights: Tensor, grid_height: int, factor: int) -> np.ndarray:
    """One step's weights as a picture of the image's size.

    weights: (h * w,), flattened row by row, where h is `grid_height`
    returns: float array (h * factor, w * factor), resized bilinearly, with a largest value of 1
    """
    grid = weights.detach().cpu().reshape(grid_height, -1).numpy()
    size = (grid.shape[1] * factor, grid.shape[0] * factor)
    resized = cv2.resize(grid, size, interpolation=cv2.INTER_LINEAR)
    return resized / resized.max()
