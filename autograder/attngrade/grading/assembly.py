"""The instructor's notebook, with a student's answers and own cells put into it."""

from dataclasses import dataclass, field
from textwrap import indent

from attngrade.grading import names
from attngrade.grading.matching import find_owners, plain
from attngrade.grading.model import Cell, GivenCell, Notes


@dataclass
class Placed:
    """A cell of the notebook that is graded."""

    given: GivenCell | None
    type: str
    source: str
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def is_students(self) -> bool:
        return self.given is None or self.given.role == "answer"


def assemble(given: list[GivenCell], cells: list[Cell], notes: Notes) -> list[Placed]:
    return _Assembly(given, cells, notes).placed()


class _Assembly:
    """`i` counts the instructor's cells, and `j` the student's."""

    def __init__(self, given: list[GivenCell], cells: list[Cell], notes: Notes) -> None:
        self.given, self.cells, self.notes = given, cells, notes
        self.texts = [plain(cell.source) for cell in cells]
        self.owners = find_owners(given, cells)
        self.copies: dict[int, list[int]] = {i: [] for i in range(len(given))}
        for j, i in enumerate(self.owners):
            if i is not None:
                self.copies[i].append(j)
        self.anchors: dict[int, int] = {}  # where each given cell stands among the student's
        self.answers: dict[int, list[int]] = {}  # the cells that make up each answer
        self.gathered: dict[int, str] = {}  # for a blank written answer, the text around it
        self.changed: set[int] = set()  # read-only cells that were edited
        self.dropped: set[int] = set()
        self.set_aside: set[int] = set()  # shown, but not run
        slots = [i for i, cell in enumerate(given) if cell.role == "answer"]
        for i in self.copies:
            self._anchor(i)
        for i in slots:
            self._find_answer(i)
        for i in slots:
            self._look_for_later_versions(i)

    def placed(self) -> list[Placed]:
        """The student's own cells keep their order, and stay before the cell that they preceded."""
        anchor_at = {j: i for i, j in sorted(self.anchors.items(), reverse=True)}
        before: dict[int, list[Placed]] = {}
        waiting: list[Placed] = []
        for j, cell in enumerate(self.cells):
            if j in anchor_at:
                before[anchor_at[j]], waiting = waiting, []
            elif self._is_own(j) and self.texts[j]:
                kind = "raw" if j in self.set_aside else cell.type
                waiting.append(Placed(None, kind, cell.source, cell.attachments))
        placed = []
        for i in range(len(self.given)):
            placed += before.get(i, []) + self._given(i)
        self._note_moves()
        return placed + waiting

    def _anchor(self, i: int) -> None:
        given, copies = self.given[i], self.copies[i]
        unchanged = [j for j in copies if self.texts[j] == given.released]
        if not copies:
            return
        self.anchors[i] = j = (unchanged or copies)[0]
        if given.role == "text":
            return
        self.dropped |= set(unchanged)
        if len(copies) > 1:
            self.notes.repair(f"the cell {given.grade_id} was there {len(copies)} times")
        is_this_release = self.cells[j].checksum in (None, given.checksum)
        if given.role in ("test", "locked") and not unchanged and is_this_release:
            self.changed.add(i)
            note = self.notes.repair if given.role == "test" else self.notes.doubt
            note(f"the read-only cell {given.grade_id} was changed, and is restored")
        if given.grade_id and self.cells[j].grade_id is None:
            self.notes.repair("cells had lost nbgrader's metadata")

    def _find_answer(self, i: int) -> None:
        given = self.given[i]
        worked = [j for j in self.copies[i] if self._is_work(j, i)]
        answering = [j for j in worked if self._answers(j, i)]
        if given.type != "code":
            chosen = worked or self._beside(i)
        elif found := answering or self._retyped(i, bool(worked)) or worked:
            chosen = self._pick(i, found)
        else:
            chosen = self._beside(i) if given.points is not None or not self.copies[i] else []
        if not chosen:
            if given.type != "code" and (text := self._text_around(i)):
                self.gathered[i] = text
                self.notes.flag(f"{given.grade_id} is blank, and now holds what stood beside it")
            elif not self.copies[i]:
                self.notes.flag(f"the cell {given.grade_id} is missing, and no other answers it")
            return
        if self.owners[chosen[0]] != i:
            self.notes.repair(f"the answer to {given.grade_id} was found in another cell")
        elif self.cells[chosen[0]].type != given.type:
            self.notes.repair(f"the cell {given.grade_id} is a {given.type} cell again")
        self.answers[i] = chosen
        if chosen[0] not in self.anchors.values():
            if i in self.anchors and not self._is_work(self.anchors[i], i):
                self.dropped.add(self.anchors[i])
            self.anchors[i] = chosen[0]

    def _is_work(self, j: int, i: int) -> bool:
        return self.texts[j] not in ("", self.given[i].released)

    def _answers(self, j: int, i: int) -> bool:
        """Whether the cell defines what the answer must, and no longer as a stub."""
        source, wanted = self.cells[j].source, set(self.given[i].names)
        if not wanted or names.statements(source) is None:
            return self.owners[j] == i
        binding = [s for s in names.statements(source) or () if s.binds & wanted]
        return bool(binding) and not binding[-1].text.endswith("raise NotImplementedError()")

    def _retyped(self, i: int, is_worked: bool) -> list[int]:
        """Other cells that answer it: the nearest ones, or for a function any at all."""
        given = self.given[i]
        if is_worked and not given.are_functions:
            return []

        def is_free(j: int) -> bool:
            owner = self.given[o] if (o := self.owners[j]) is not None else None
            if owner is None or o == i:
                return True
            is_for_another = bool(set(owner.names) & set(given.names))
            return given.are_functions and self.texts[j] != owner.released and not is_for_another

        taken = {
            j for k, js in self.answers.items() if self.given[k].names == given.names for j in js
        }
        found = [
            j
            for j, cell in enumerate(self.cells)
            if cell.type == "code" and j not in taken and is_free(j) and self._answers(j, i)
        ]
        near = [j for j in found if j in self._gap(i, until_test=True)]
        if not near and found and not given.are_functions:
            self.notes.doubt(f"{given.grade_id} is blank, but a cell elsewhere may answer it")
            return []
        # A variable is often built up over several cells, of which the others still run.
        return (near or found) if given.are_functions else near[-1:]

    def _pick(self, i: int, found: list[int]) -> list[int]:
        """The version that the student's own run of the test would have seen."""
        test = self._test_position(i)
        chosen = ([j for j in found if j < test] or found)[-1]
        if len({self.texts[j] for j in found}) > 1:
            self.notes.flag(
                f"{self.given[i].grade_id} has {len(found)} answers that differ; "
                f"graded the one in cell {chosen + 1}"
            )
        self.set_aside |= set(found) - {chosen}
        return [chosen]

    def _beside(self, i: int) -> list[int]:
        """Cells of the right type that stand where the answer should."""
        found = [j for j in self._gap(i) if self._is_own(j) and self.texts[j]]
        found = [j for j in found if self.cells[j].type == self.given[i].type]
        neighbours = [k for k in (i - 1, i + 1) if k in self.copies]
        if len(found) > 1 and any(k not in self.anchors for k in neighbours):
            self.notes.flag(f"it is unclear which cells answer {self.given[i].grade_id}")
            if i + 1 in neighbours and self.given[i + 1].role == "answer":
                return found[:1]
        return found

    def _text_around(self, i: int) -> str:
        """What was added to the question's own cell, and any other cell that stands after it."""
        own = [self.texts[j] for j in self._gap(i) if self._is_own(j)]
        parts = [self._added_lines(i - 1), *(indent(text, "    ") for text in own)]
        return "\n\n".join(filter(None, parts))

    def _added_lines(self, i: int) -> str:
        if i not in self.anchors or self.given[i].type == "code" or self.given[i].role == "answer":
            return ""
        ours, theirs = self.given[i].released, self.texts[self.anchors[i]]
        if i not in self.changed and ours not in theirs:  # it may be from an earlier release
            return ""
        lines = set(ours.splitlines())
        return "\n".join(line for line in theirs.splitlines() if line not in lines)

    def _gap(self, i: int, until_test: bool = False) -> range:
        """The student's cells between the given cell before this one and the next that follows."""
        start = next((self.anchors[k] for k in range(i - 1, -1, -1) if k in self.anchors), -1)
        ends = [
            j
            for k, j in self.anchors.items()
            if j > start and k > i and (not until_test or self.given[k].role in ("test", "answer"))
        ]
        return range(start + 1, min(ends, default=len(self.cells)))

    def _test_position(self, i: int) -> int:
        tests = [k for k in range(i, len(self.given)) if self.given[k].role == "test"]
        return self.anchors.get(tests[0], len(self.cells)) if tests else len(self.cells)

    def _is_own(self, j: int) -> bool:
        is_answer = any(j in cells for cells in self.answers.values())
        return not is_answer and j not in self.dropped and j not in self.anchors.values()

    def _look_for_later_versions(self, i: int) -> None:
        if i not in self.answers or not self.given[i].are_functions:
            return
        graded = names.definitions(self.cells[self.answers[i][0]].source)
        for j in range(max(self._test_position(i), self.answers[i][0]) + 1, len(self.cells)):
            if self.cells[j].type == "code" and self._is_own(j) and j not in self.set_aside:
                later = names.definitions(self.cells[j].source)
                for name in later.keys() & self.given[i].names:
                    if later[name] != graded.get(name):
                        self.notes.doubt(f"cell {j + 1} defines {name} again, after its test")

    def _given(self, i: int) -> list[Placed]:
        given = self.given[i]
        if chosen := [self.cells[j] for j in self.answers.get(i, [])]:
            source = "\n\n".join(dict.fromkeys(cell.source for cell in chosen))
            pictures = {name: data for cell in chosen for name, data in cell.attachments.items()}
            return [Placed(given, given.type, source, pictures)]
        if i in self.gathered:
            return [Placed(given, given.type, self.gathered[i])]
        if i in self.anchors and given.role == "text":
            if self.texts[j := self.anchors[i]] != given.released:
                cell = self.cells[j]
                return [Placed(None, cell.type, cell.source, cell.attachments)]
        elif i not in self.anchors and given.type == "code" and given.role != "answer":
            if given.role == "code" and self._was_edited(i):
                return []
            if given.code or given.role == "test":
                first_line = given.released.partition("\n")[0][:40]
                name = given.grade_id or f"that starts with {first_line}"
                self.notes.repair(f"the missing cell {name} is put back")
        restored, added = [Placed(given, given.type, given.node["source"])], self._added_to(i)
        return added + restored if given.role == "test" else restored + added

    def _added_to(self, i: int) -> list[Placed]:
        """New text, imports and helpers from a read-only cell. Some editors have no lock."""
        if i not in self.changed or i + 1 in self.gathered:
            return []
        if self.given[i].type != "code":
            return [Placed(None, "markdown", text)] if (text := self._added_lines(i)) else []
        taken = names.bound(self.given[i].node["source"])
        taken |= {name for cell in self.given for name in cell.names}
        theirs = names.statements(self.cells[self.anchors[i]].source) or ()
        added = dict.fromkeys(s.text for s in theirs if s.binds and not s.binds & taken)
        return [Placed(None, "code", "\n".join(added))] if added else []

    def _was_edited(self, i: int) -> bool:
        """Whether cells of the student's stand in its place, and bind all that it binds."""
        own = [j for j in self._gap(i) if self._is_own(j) and self.cells[j].type == "code"]
        theirs = {name for j in own for name in names.bound(self.cells[j].source)}
        return any(self.texts[j] for j in own) and names.bound(self.given[i].released) <= theirs

    def _note_moves(self) -> None:
        order = [i for i in sorted(self.anchors) if self.given[i].type == "code"]
        positions = [self.anchors[i] for i in order]
        if positions != sorted(positions):
            self.notes.repair("cells were moved, and are back in their order")
