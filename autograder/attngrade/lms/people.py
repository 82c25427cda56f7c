"""A person as a download or a sheet describes them, before we know which student that is."""

import unicodedata
from dataclasses import dataclass
from enum import Enum

ILLEGIBLE = "\N{REPLACEMENT CHARACTER}"  # where a name's bytes were not UTF-8


class Source(Enum):
    CANVAS = "Canvas"
    MOODLE = "Moodle"
    PLAIN = "plain"


@dataclass(frozen=True)
class Person:
    source: Source
    number: str  # Canvas's user id, Moodle's participant id, or a plain folder's name
    name: str = ""  # given name first, but see `is_run_together`. Empty in anonymous grading
    last_name: str = ""  # where the source tells it apart
    email: str = ""
    login: str = ""
    is_listed: bool = False  # in a sheet, which shows any namesakes too

    @property
    def key(self) -> str:
        """It names one person within one lab."""
        return f"{self.source.value} {self.number}"

    @property
    def canvas_id(self) -> str:
        return self.number if self.source is Source.CANVAS and self.number.isdecimal() else ""

    @property
    def is_run_together(self) -> bool:
        """Canvas's file names have only `lovelaceada`."""
        return self.source is Source.CANVAS and not self.is_listed

    def __str__(self) -> str:
        if self.source is Source.PLAIN:
            return self.name
        return f"{self.name or 'Anonymous'} ({self.email or self.key})"


def name_key(name: str) -> str:
    """Without case, spaces or punctuation. Accents stay, since they can tell two people apart."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in folded if unicodedata.category(c)[0] in "LMN" or c == ILLEGIBLE)
