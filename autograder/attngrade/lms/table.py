"""A CSV file that remembers its own spelling, so that setting a cell changes no other byte.

The csv module cannot do that: it forgets which cells were quoted, and how each line ended.
"""

import re
from dataclasses import dataclass

BYTE_ORDER_MARK = "\ufeff"
_QUOTED = r' *"(?:[^"]|"")*+"'


@dataclass
class Row:
    line: int
    spelled: list[str]
    end: str

    def __getitem__(self, column: int | None) -> str:
        """A spreadsheet may drop a row's empty last cells."""
        if column is None or column >= len(self.spelled):
            return ""
        text = self.spelled[column].strip()
        if len(text) > 1 and text[0] == text[-1] == '"':
            text = text[1:-1].replace('""', '"').strip()
        return text.encode(errors="surrogateescape").decode(errors="replace")

    @property
    def cells(self) -> list[str]:
        return [self[column] for column in range(len(self.spelled))]


class Table:
    def __init__(self, content: bytes, separator: str) -> None:
        # Bytes that are not UTF-8 pass through untouched. Ids, emails and numbers are ASCII.
        text = content.decode(errors="surrogateescape")
        self.separator = separator
        self.start = BYTE_ORDER_MARK * text.startswith(BYTE_ORDER_MARK)
        self.rows: list[Row] = []
        cell = re.compile(rf"((?:{_QUOTED})?[^{separator}\r\n]*)({separator}|\r*\n|\r|\Z)")
        spelled, line = [], 1
        for match in cell.finditer(text, len(self.start)):
            spelled.append(match[1])
            if match[2] != separator:
                self.rows.append(Row(line, spelled, match[2]))
                line += 1 + sum(each.count("\n") for each in spelled)
                spelled = []

    def set(self, row: Row, column: int, number: str) -> None:
        row.spelled += [""] * (column + 1 - len(row.spelled))
        is_quoted = row.spelled[column].lstrip().startswith('"') or self.separator in number
        row.spelled[column] = f'"{number}"' if is_quoted else number

    def encode(self) -> bytes:
        lines = (self.separator.join(row.spelled) + row.end for row in self.rows)
        return (self.start + "".join(lines)).encode(errors="surrogateescape")
