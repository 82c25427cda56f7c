"""Changing submitted/ all at once: everything is written aside, then moved in, or moved back."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from attngrade.grading.classroom import Classroom
from attngrade.grading.folders import remove_folder, replace_folder
from attngrade.lms.unpacking import TIMESTAMP
from attngrade.settings import STATE_FOLDER


class Staging:
    def __init__(self, classroom: Classroom, lab: str) -> None:
        self.classroom, self.lab = classroom, lab
        self.aside = classroom.root / STATE_FOLDER / "incoming"
        self.earlier = classroom.root / STATE_FOLDER / "earlier"
        self._folders: list[str] = []
        self._stamps: dict[str, bytes] = {}

    def __enter__(self) -> "Staging":
        remove_folder(self.aside)  # after a run that was killed
        self.aside.mkdir(mode=self._mode)
        return self

    def __exit__(self, *_: object) -> None:
        remove_folder(self.aside)

    def put(self, student: str, files: dict[str, bytes]) -> None:
        replace_folder(self.aside / "new" / student, files, self.classroom.layout.groupshared)
        self._folders.append(student)

    def restamp(self, student: str, stamp: bytes) -> None:
        """An empty stamp takes the time away."""
        self._stamps[student] = stamp

    def move_in(self, undo: ExitStack) -> None:
        """Unwinding `undo` puts everything back."""
        for student in self._folders:
            folder = self.classroom.folder("submitted", self.lab, student)
            if folder.exists():
                self._move(folder, self._next_earlier(student), undo)
            self._move(self.aside / "new" / student, folder, undo)
        for student, stamp in self._stamps.items():
            path = self.classroom.folder("submitted", self.lab, student) / TIMESTAMP
            if path.exists():
                self._move(path, self.aside / "old times" / student, undo)
            if stamp:
                (self.aside / TIMESTAMP).write_bytes(stamp)
                self._move(self.aside / TIMESTAMP, path, undo)

    @property
    def _mode(self) -> int:
        return 0o2770 if self.classroom.layout.groupshared else 0o700

    def _next_earlier(self, student: str) -> Path:
        self.earlier.mkdir(mode=self._mode, exist_ok=True)
        folder = self.earlier / self.lab / student
        numbers = [int(path.name) for path in folder.glob("*") if path.name.isdecimal()]
        return folder / str(max(numbers, default=0) + 1)

    def _move(self, source: Path, target: Path, undo: ExitStack) -> None:
        for folder in reversed([parent for parent in target.parents if not parent.exists()]):
            folder.mkdir()
            undo.callback(folder.rmdir)
            if self.classroom.layout.groupshared:
                folder.chmod(0o2775)
        shutil.move(source, target)
        undo.callback(shutil.move, target, source)
