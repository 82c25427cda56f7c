"""What the solved notebook must end with. CI runs this as its last cell."""

from typing import Any

from torch.testing import assert_close


def verify(notebook: dict[str, Any]) -> None:
    for quantity in ("output", "weights", "gradient"):
        assert_close(notebook[f"your_{quantity}"], notebook[f"torch_{quantity}"])
    right = notebook["votes"].argmax(-1) == notebook["unseen_labels"]
    assert right.float().mean() > 0.85, "attention over pixels no longer recognises digits"
