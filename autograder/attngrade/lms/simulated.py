"""Simulated downloads and sheets, shaped as Canvas and Moodle make them, for demos and tests."""

import csv
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

DOWNLOADED = datetime(2027, 3, 8, 9, 0)
_ENGLISH = (
    "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade),Feedback comments"
)


@dataclass(frozen=True)
class SimulatedStudent:
    first_name: str
    last_name: str
    number: int  # the LMS's user id, below 100,000

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}"

    @property
    def email(self) -> str:
        return f"s{self.number}@example.edu"

    def participant(self, lab: str) -> int:
        """Moodle gives a student another id in each assignment."""
        return (1 + zlib.crc32(lab.encode()) % 9000) * 100_000 + self.number


Files = Mapping[str, bytes]
HandedIn = Mapping[SimulatedStudent, Files]


def canvas_download(
    path: Path, work: HandedIn, *, late: Iterable[SimulatedStudent] = (), attempt: int = 1
) -> Path:
    """A later `attempt` has higher attachment ids, as a resubmission does."""
    members, late = {}, set(late)
    for student, files in work.items():
        name = re.sub(r"[\s,.'-]", "", student.last_name + student.first_name).lower()
        prefix = f"{name}{'_LATE' * (student in late)}_{student.number}"
        for at, (file, content) in enumerate(files.items()):
            attachment = (attempt * 100_000 + student.number) * 100 + at
            members[f"{prefix}_{attachment}_{file.replace('/', '_')}"] = content
    return write_zip(path, members)


def moodle_download(
    path: Path,
    lab: str,
    work: HandedIn,
    *,
    separator: str = "/",
    downloaded: datetime = DOWNLOADED,
) -> Path:
    """`separator` is "/", "_/" or "_", by Moodle's version and settings."""
    members = {
        f"{student.name}_{student.participant(lab)}_assignsubmission_file{separator}{file}": content
        for student, files in work.items()
        for file, content in files.items()
    }
    return write_zip(path, members, downloaded)


def canvas_gradebook(
    path: Path, students: Iterable[SimulatedStudent], maxima: Mapping[str, float]
) -> Path:
    """`maxima` has each assignment's points, by its title. Its grades are empty."""
    titles = [f"{title} ({9001 + at})" for at, title in enumerate(maxima)]
    blank = [""] * len(titles)
    points = [f"{maximum:.2f}" for maximum in maxima.values()]
    rows = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *titles, "Current Score"],
        ["", "", "", "", "", *["Manual Posting"] * len(titles), ""],
        ["    Points Possible", "", "", "", "", *points, "(read only)"],
    ]
    for each in students:
        who = [f"{each.last_name}, {each.first_name}", str(each.number), f"{each.number:07}"]
        rows.append([*who, each.email, "Simulated section", *blank, ""])
    return _write_csv(path, rows)


def moodle_worksheet(
    path: Path,
    lab: str,
    students: Mapping[SimulatedStudent, datetime | None],
    maximum: float,
    *,
    due: datetime | None = None,
) -> Path:
    """`students` has the time at which each handed in, on the instructor's clock, or None."""
    rows = [_ENGLISH.split(",")]
    for student, time in students.items():
        status, worded = "No submission", "-"
        if time:
            status = "Submitted for grading"
            if due and time > due:
                status += f" - {(time - due).total_seconds() // 60:.0f} mins late"
            worded = f"{time:%A}, {time.day} {time:%B %Y}, {time.hour % 12 or 12}:{time:%M %p}"
        who = [f"Participant {student.participant(lab)}", student.name, student.email]
        rows.append([*who, status, "", f"{maximum:.2f}", "Yes", worded, "-", ""])
    return _write_csv(path, rows)


def write_zip(path: Path, members: Files, downloaded: datetime = DOWNLOADED) -> Path:
    """Every file bears the time of the download, as in Moodle's zips."""
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name, downloaded.timetuple()[:6]), content, ZIP_DEFLATED, 1)
    return path


def _write_csv(path: Path, rows: Sequence[Sequence[str]]) -> Path:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    return path
