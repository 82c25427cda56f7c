"""What the solved notebook must end with. CI runs this as its last cell."""

from typing import Any


def verify(notebook: dict[str, Any]) -> None:
    assert notebook["accuracy"] == 1, "the small set was not learned by heart"
    assert notebook["cer"] < 0.01, f"the character error rate is {notebook['cer']:.2%}"
    assert notebook["changed"] == 0, "padding changed a reading"
