"""`attngrade collect`: an LMS download, or a plain folder, into submitted/."""

from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from msgspec.structs import replace
from nbgrader.api import Gradebook

from attngrade.due_dates import EXAMPLE
from attngrade.grading.classroom import Classroom
from attngrade.grading.digests import digest
from attngrade.grading.folders import read_submission
from attngrade.grading.model import NotGraded
from attngrade.lms import times
from attngrade.lms.archives import MOST_GIGABYTES, Litter
from attngrade.lms.attempts import is_stale, why_older
from attngrade.lms.collection import Collected, Collection, Outcome
from attngrade.lms.course import known_lab, opened_class
from attngrade.lms.downloads import HandIn, read_download
from attngrade.lms.enrolment import enrol, join_sheet
from attngrade.lms.notebook_check import NotebookCheck
from attngrade.lms.people import Source
from attngrade.lms.receipts import Receipt, load_receipts, save_receipts
from attngrade.lms.roster import Roster, read_students
from attngrade.lms.sheets import Listing, Sheet, read_sheet
from attngrade.lms.storing import Staging
from attngrade.lms.unpacking import TIMESTAMP, unpack
from attngrade.lms.wording import counted, printable, some_of
from attnlab.errors import UserError

_ENOUGH_TO_TELL = 40  # students, that a download is the wrong one, without reading all the rest


@dataclass
class _Options:
    sheet: Sheet | None
    zone: tzinfo | None
    late_at: datetime | None
    force: bool


def collect(
    course: Path,
    lab: str,
    path: Path,
    *,
    worksheet: Path | None = None,
    timezone: str | None = None,
    late_at: datetime | None = None,
    force: bool = False,
) -> Collection:
    """Either all of it is collected, or nothing is changed and a UserError says why."""
    zone = times.time_zone(timezone) if timezone else None
    if late_at and not (late_at.tzinfo or zone):
        raise UserError("--late-at does not say its time zone. Add --timezone, such as UTC.")
    options = _Options(read_sheet(worksheet) if worksheet else None, zone, late_at, force)
    path = path.absolute()
    with opened_class(course) as (classroom, gradebook):
        if classroom.root.resolve().is_relative_to(path.resolve()):
            raise UserError(
                f"{path} holds the class itself. Name the download's own zip or folder."
            )
        try:
            return _Collector(classroom, gradebook, lab, options).run(path)
        except OSError as error:
            raise UserError(
                f"Nothing was collected: {error}. Put that right, and retry."
            ) from error


class _Collector:
    def __init__(
        self, classroom: Classroom, gradebook: Gradebook, lab: str, options: _Options
    ) -> None:
        self.classroom, self.gradebook, self.options = classroom, gradebook, options
        self.labs = {assignment.name: assignment for assignment in gradebook.assignments}
        self.lab = known_lab(lab, self.labs)
        self.due: datetime | None = self.labs[self.lab].duedate
        self.check = NotebookCheck(classroom, self.labs[self.lab], list(self.labs.values()))
        self.litter = Litter(classroom.layout.ignore)
        folders = classroom.submissions()
        self.roster = Roster(
            read_students(gradebook), (s for each in folders.values() for s in each)
        )
        self.present = set(folders.get(self.lab, ()))
        receipts = load_receipts(classroom.root, self.lab)
        self.receipts = {s: receipt for s, receipt in receipts.items() if s in self.present}
        self.unpacked = 0  # bytes
        self.untimed: list[str] = []  # late by the LMS's word alone

    def run(self, path: Path) -> Collection:
        with ExitStack() as stack:
            download = read_download(
                path, self.lab, self.labs, self.roster.knows, self.litter, stack
            )
            self._check_options(download.source)
            listings = join_sheet(download, self.options.sheet) if self.options.sheet else {}
            may_add = self.classroom.config.Autograde.get("create_student", True)
            students = enrol(download, listings, self.roster, self.receipts, may_add)
            collection = Collection(self.lab, download.source, left=download.left)
            staging = stack.enter_context(Staging(self.classroom, self.lab))
            for hand_in in download.hand_ins:
                if student := students.get(hand_in.person.key):
                    listing = listings.get(hand_in.person.key)
                    collection.students.append(self._take(student.id, hand_in, listing, staging))
                    if len(collection.students) == _ENOUGH_TO_TELL:
                        self._check_worth_saving(collection, path)
                else:
                    cause = "the gradebook has no such student, and create_student is off"
                    collection.left.append((str(hand_in.person), cause))
            self._check_worth_saving(collection, path)
            # One transaction, which fails or succeeds with the folders and the receipts.
            with ExitStack() as undo:
                with self.gradebook.engine.begin() as database:
                    self.roster.save(database, [student.id for student in students.values()])
                    staging.move_in(undo)
                    before = load_receipts(self.classroom.root, self.lab)
                    save_receipts(self.classroom.root, self.lab, self.receipts)
                    undo.callback(save_receipts, self.classroom.root, self.lab, before)
                undo.pop_all()
        collection.litter = sorted(self.litter.found)
        collection.advice = self._advice(collection)
        return collection

    def _take(
        self, student: str, hand_in: HandIn, listing: Listing | None, staging: Staging
    ) -> Collected:
        work = unpack(hand_in, self.classroom.limits, self.litter)
        self.unpacked += sum(map(len, work.files.values()))
        if self.unpacked > MOST_GIGABYTES * 2**30:  # only now are the students' own zips counted
            raise UserError(
                f"Nothing was collected: unpacked, the download holds more than {MOST_GIGABYTES} "
                "GB. Collect it in parts, or lower c.AttnGrade.submission_mb."
            )
        stamp = work.timestamp or self._stamp(hand_in, listing)
        new = Receipt(
            person=hand_in.person.key,
            work=digest(work.files),
            attachment=hand_in.attachment,
            handed_in=listing.handed_in if listing else "",
            written=max(entry.written for entry in hand_in.entries),
            stamp=stamp.decode("utf-8-sig", errors="replace"),
            is_late=hand_in.is_late,
            left=work.left,
        )
        old = self._standing_receipt(student)
        taken = Collected(student, Outcome.NEW, list(work.files), hand_in.remarks + work.left)
        taken.trouble = self.check.trouble(work.files)
        if old and not self.options.force and (cause := why_older(new, old)):
            taken.outcome = Outcome.UNCHANGED if new.work == old.work else Outcome.LEFT
            taken.remarks += [f"older than what is there, as {cause}"] * (new.work != old.work)
            return taken
        if old and not self.options.force and is_stale(new, old):
            taken.outcome = Outcome.UNCHANGED
            taken.remarks.append(
                "the worksheet shows a later submission, which this download lacks. Download it "
                "again, or add --force to give these files that time"
            )
            return taken
        if old and new.work == old.work:
            taken.outcome, new = Outcome.UNCHANGED, _updated(old, new)
            if new.stamp != old.stamp:
                staging.restamp(student, new.stamp.encode())
                taken.remarks += [f"its time was {old.stamp.strip()}"] * bool(old.stamp)
                taken.remarks += [f"its time is now {new.stamp.strip() or 'unknown'}"]
            stamp = new.stamp.encode() if new.stamp != old.stamp else self._stamp_on_disk(student)
        else:
            if not stamp and (stamp := self._earlier_late_stamp(student, new)):
                new.stamp = stamp.decode("utf-8-sig", errors="replace")
                taken.remarks.append("its time is unknown, so it keeps the late one of the last")
            staging.put(student, work.files | ({TIMESTAMP: stamp} if stamp else {}))
            if old:
                taken.outcome, new.earlier = Outcome.REPLACED, [*old.earlier, old.work]
        self.receipts[student] = new
        time = times.stamped_time(stamp)
        if time and self.due and time > self.due:
            taken.remarks.append(f"handed in {time - self.due} after the due date")
        elif new.is_late and not time:
            taken.remarks.append("late, at an unknown time")
            self.untimed.append(student)
        elif new.is_late and self.due:
            taken.remarks.append(
                f"late in the LMS, but not by this class's due date, {self.due} UTC"
            )
        elif new.is_late:
            taken.remarks.append("late in the LMS, but the lab has no due date here")
        return taken

    def _stamp(self, hand_in: HandIn, listing: Listing | None) -> bytes:
        zone, late_at = self.options.zone, self.options.late_at
        if late_at and hand_in.is_late:
            return times.stamp(late_at, zone or UTC)
        if not (zone and listing and listing.handed_in):
            return b""
        if not (time := times.wall_clock(listing.handed_in)):
            raise UserError(
                f"Nothing was collected. Line {listing.row.line} of the worksheet has the time "
                f"{listing.handed_in!r}, which is unreadable or could mean two days. Use the "
                "worksheet as Moodle gave it, or write such times as 2027-03-01 17:05."
            )
        return times.stamp(time, zone)

    def _earlier_late_stamp(self, student: str, new: Receipt) -> bytes:
        """Work that replaces late work is late too, unless Canvas says otherwise."""
        time = times.stamped_time(stamp := self._stamp_on_disk(student))
        is_excused = self.options.force or (new.attachment and not new.is_late)
        return stamp if time and self.due and time > self.due and not is_excused else b""

    def _standing_receipt(self, student: str) -> Receipt | None:
        """One is made up for a folder that the instructor or nbgrader put there."""
        if student in self.receipts or student not in self.present:
            return self.receipts.get(student)
        folder = self.classroom.folder("submitted", self.lab, student)
        try:
            files = read_submission(folder, self.classroom.layout.ignore, self.classroom.limits)
        except NotGraded:
            files = {}
        stamp = files.pop(TIMESTAMP, b"").decode("utf-8-sig", errors="replace")
        return Receipt(person="", work=digest(files), stamp=stamp)

    def _stamp_on_disk(self, student: str) -> bytes:
        path = self.classroom.folder("submitted", self.lab, student) / TIMESTAMP
        return path.read_bytes() if path.is_file() else b""

    def _check_options(self, source: Source) -> None:
        if not (late_at := self.options.late_at):
            return
        if source is not Source.CANVAS:
            raise UserError("--late-at is for Canvas's late marks, and this is no Canvas download.")
        time = times.stamped_time(times.stamp(late_at, self.options.zone or UTC))
        if not (time and self.due and time > self.due):
            state = f"is due at {self.due} UTC" if self.due else "has no due date"
            raise UserError(
                f"--late-at would make nobody late: {self.lab} {state}. Give a later time, or set "
                f'the date with `attngrade release {self.lab} --due "{EXAMPLE}"`.'
            )

    def _check_worth_saving(self, collection: Collection, path: Path) -> None:
        if not collection.students:
            left = some_of(f"{name} ({cause})" for name, cause in collection.left)
            raise UserError(
                printable(f"There is nothing to collect in {path}. {left and f'Left: {left}. '}")
                + "Name a download from Canvas or Moodle, or a folder with a notebook or a "
                "folder for each student."
            )
        troubles = [each.trouble for each in collection.students if each.trouble]
        if len(troubles) > max(1, 0.75 * len(collection.students)) and not self.options.force:
            raise UserError(
                f"Nothing was collected: most students in {path} have no notebook of {self.lab}. "
                f"For the first, {printable(troubles[0])}. Check the lab and the download, or add "
                "--force to take them as they are."
            )

    def _advice(self, collection: Collection) -> list[str]:
        outcomes, advice = {each.outcome for each in collection.students}, []
        if Outcome.REPLACED in outcomes:
            earlier = Staging(self.classroom, self.lab).earlier.relative_to(self.classroom.root)
            advice.append(f"The work that was replaced is kept in {earlier / self.lab}.")
        if Outcome.LEFT in outcomes:
            advice.append("To take older work in place of newer, add --force.")
        if collection.source is Source.MOODLE and not self.options.sheet:
            advice.append(
                "Without --worksheet, students are known by name alone, and no times are read."
            )
        elif collection.source is Source.MOODLE and not self.options.zone:
            if self.due or self.untimed:
                advice.append(
                    "No times were read, so no late penalty applies. To read them, run this again "
                    "with --timezone and the zone of your Moodle profile, such as Europe/Berlin."
                )
        elif self.untimed:
            advice.append(
                f"{counted(len(self.untimed), 'student')} handed in late, but the download does "
                "not say when, so no penalty applies here. Leave it to the LMS's late policy, or "
                "run this again with --late-at TIME, or write each time from the LMS into "
                f"submitted/<student>/{self.lab}/{TIMESTAMP}."
            )
        return advice


def _updated(old: Receipt, new: Receipt) -> Receipt:
    """The same work again. A download that says less than the last one takes nothing away."""
    is_newer_canvas = bool(new.attachment) and new.written >= old.written
    is_late = new.is_late if is_newer_canvas or new.handed_in else old.is_late
    was_excused = is_newer_canvas and old.is_late and not is_late
    return replace(
        new,
        earlier=old.earlier,
        handed_in=new.handed_in or old.handed_in,
        written=max(new.written, old.written),
        stamp="" if was_excused else new.stamp or old.stamp,
        is_late=is_late,
    )
