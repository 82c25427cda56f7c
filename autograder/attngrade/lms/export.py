"""`attngrade export`: the class's grades as CSV, or written into an LMS's own sheet."""

import codecs
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from attngrade.grading.folders import replace_file
from attngrade.lms.columns import choose_columns
from attngrade.lms.course import known_lab, opened_class
from attngrade.lms.filling import Filled, Filler
from attngrade.lms.grades_csv import HEADER, grades_csv
from attngrade.lms.people import Source
from attngrade.lms.receipts import load_receipts
from attngrade.lms.sheets import Sheet, read_sheet
from attngrade.lms.wording import counted, printable, some_of
from attngrade.standings import LabStandings, State, read_standings
from attnlab.errors import UserError


@dataclass
class Export:
    output: Path
    labs: list[LabStandings]
    filled: list[Filled] = field(default_factory=list)  # empty for our own CSV
    without_column: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        lines = [line for each in self.filled for line in _filled_lines(each)]
        lines = lines or [_totals(lab) for lab in self.labs]
        if self.without_column:
            lines.append(
                f"The sheet has no column for {some_of(self.without_column, 20)}. To fill one, "
                "name the lab, and its heading with --column."
            )
        return [printable(line) for line in [*lines, f"Wrote {self.output}."]]


def export(
    course: Path,
    output: Path,
    *,
    lab: str | None = None,
    into: Path | None = None,
    column: str | None = None,
    scale: bool | None = None,
    provisional: bool = False,
    force: bool = False,
) -> Export:
    """`scale` says what to do if the sheet has another maximum; None makes that an error."""
    if not into and (column or scale is not None or provisional):
        raise UserError("--column, --scale and --provisional are for filling a sheet. Add --into.")
    sheet = read_sheet(into) if into else None
    _check_output(output, into, sheet, force)
    with opened_class(course) as (classroom, gradebook):
        names = {assignment.name for assignment in gradebook.assignments}
        lab = lab and known_lab(lab, names)
        labs = read_standings(classroom, gradebook, lab)
        receipts = {name: load_receipts(classroom.root, name) for name in names} if sheet else {}
    if not any(each.handed_in for each in labs):
        raise UserError(
            f"Nobody has handed in {lab or 'anything'}. Run `attngrade collect` and "
            "`attngrade grade` first."
        )
    done = Export(output, labs)
    if sheet:
        # With a lab named, the others' receipts show a worksheet that is for one of them.
        known = receipts if lab else {each.name: receipts[each.name] for each in labs}
        columns = choose_columns(sheet, known, lab, column)
        for each in labs:
            if each.name in columns:
                filler = Filler(sheet, columns[each.name], each, scale, provisional)
                done.filled.append(filler.fill(receipts[each.name]))
            elif sheet.source is Source.CANVAS:
                done.without_column.append(each.name)
        if not any(each.grades for each in done.filled):
            said = "\n".join(done.lines()[:-1])
            raise UserError(f"There is no grade to fill in, so nothing was written.\n{said}")
    try:
        replace_file(output.resolve(), sheet.table.encode() if sheet else grades_csv(labs))
    except OSError as error:
        raise UserError(
            f"{output} cannot be written ({error.strerror}). Close it if a spreadsheet has it "
            "open, or choose another -o."
        ) from error
    return done


def _check_output(output: Path, into: Path | None, sheet: Sheet | None, force: bool) -> None:
    if output.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UserError(f"The output is CSV. Call it {output.with_suffix('.csv')}.")
    if not output.exists():
        return
    if not output.is_file():
        raise UserError(f"{output} is not a file. Give -o a file's name, such as grades.csv.")
    if into and output.samefile(into):
        raise UserError(
            f"-o and --into are both {into}. Give -o another name, to keep the original."
        )
    if output.suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        raise UserError(f"{output} exists, and is no CSV file. Choose another -o.")
    if force or not output.stat().st_size:
        return
    with output.open("rb") as file:
        start = file.read(2**20).removeprefix(codecs.BOM_UTF8)
    header = sheet.table.separator.join(sheet.header.spelled) if sheet else ",".join(HEADER)
    if header.encode(errors="surrogateescape") not in start:
        raise UserError(
            f"{output} exists, and is not an earlier output of this command. Choose another -o, "
            "or add --force to replace it."
            + " To fill in an LMS's sheet, use --into."
            * (not sheet)
        )


def _totals(lab: LabStandings) -> str:
    counts = Counter(standing.status for standing in lab.students.values())
    line = f"{lab.name}: " + ", ".join(f"{counts[state]:,} {state}" for state in get_args(State))
    if late := sum(bool(standing.penalty) for standing in lab.students.values()):
        line += f". With a late penalty: {late:,}"
    if pending := sum(bool(standing.pending) for standing in lab.students.values()):
        line += f". Not final: {counted(pending, 'score')}; the notes say why"
    return line


def _filled_lines(filled: Filled) -> list[str]:
    scaled = f", {filled.scaled}" * bool(filled.scaled)
    lines = [
        f'{filled.lab}: {counted(len(filled.grades), "grade")} under "{filled.column}"{scaled}'
    ]
    if filled.not_submitted:
        lines.append(f"  {'blank':<9}  not submitted: {some_of(filled.not_submitted, 20)}")
    kinds = {
        "written": filled.remarks,
        "left": filled.left,
        "not final": filled.held,
        "unmatched": filled.unmatched,
    }
    lines += [f"  {kind:<9}  {who}: {why}" for kind, each in kinds.items() for who, why in each]
    if filled.held:
        lines.append(
            f"Not written, because not final: {counted(len(filled.held), 'total')}. Do what each "
            "says, or add --provisional to write them as they stand."
        )
    return lines
