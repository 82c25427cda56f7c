"""What the solved notebook must end with. CI runs this as its last cell."""

from typing import Any

import torch


def verify(notebook: dict[str, Any]) -> None:
    alone, together = notebook["alone"], notebook["together"]
    assert torch.allclose(alone, together[: len(alone)], atol=1e-4), "padding changed a clip"
    assert list(notebook["sizes"].values()) == [141_467_140, 242_161_160, 88_244_740]
    errors = {
        name: notebook["digit_error"](listener, notebook["test_speech"])
        for name, listener in notebook["listeners"].items()
    }
    assert errors.pop("mean router") > errors["four experts"], "the router made no difference"
    assert len(errors) == 4 and max(errors.values()) < 0.05, errors
    unbalanced, balanced = notebook["shares"]
    assert balanced.min() > max(0.15, unbalanced.min()), notebook["shares"]
