"""What the solved notebook must end with. CI runs this as its last cell."""

from typing import Any

import torch


def verify(notebook: dict[str, Any]) -> None:
    assert torch.equal(*notebook["with_2d"]), "2D positions changed with the padding"
    assert not torch.allclose(*notebook["with_1d"]), "1D positions no longer show their flaw"
