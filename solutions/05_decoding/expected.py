"""What the solved notebook must end with. CI runs this as its last cell."""

from typing import Any


def verify(notebook: dict[str, Any]) -> None:
    assert notebook["slow_tokens"] == notebook["fast_tokens"], "the cache changed the tokens"

    greedy, beam, checked = notebook["account_cers"].values()
    assert abs(beam - greedy) < 0.003, "the lesson says that the beam alone changes little"
    assert checked < greedy / 2, "the lesson says that the check digit pays"

    lines = notebook["shares"][0].argmax(dim=-1).tolist()
    assert lines == sorted(lines) and set(lines) == {0, 1, 2, 3}, f"no staircase: {lines}"
    (alone, padded), (alone_1d, padded_1d) = notebook["page_cers"].values()
    assert alone == padded < 0.03, f"the pages' CER is {alone:.2%} alone and {padded:.2%} padded"
    assert abs(alone_1d - alone) < 0.005, "the lesson says that both read a lone page as well"
    assert padded_1d > 5 * padded, "the lesson says that padding upsets 1D positions"
