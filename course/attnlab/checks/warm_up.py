"""Paying a kernel's one-off costs in the set-up cell, so that no check waits for them."""

import gc
import importlib


def warm_up() -> None:
    # nn.MultiheadAttention imports this, and sympy with it, the first time it sees a padding mask.
    importlib.import_module("torch.fx.experimental.symbolic_shapes")
    # A full garbage collection over torch's modules takes half a second, at any moment.
    gc.freeze()
