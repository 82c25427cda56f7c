"""What the commands' summaries share."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some_of(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def printable(text: str) -> str:
    """Students name their files, and a name could hold a terminal's control codes."""
    return "".join(c if c.isprintable() else "?" for c in text)
