"""What a submission may use. A class changes these with `c.AttnGrade.<name>` in its config."""

from typing import Annotated

from msgspec import Meta, Struct

MEGABYTE = 2**20
Seconds = Annotated[float, Meta(gt=0, le=10**6)]
Count = Annotated[int, Meta(gt=0)]


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    exercise_seconds: Seconds = 20  # a lab's answer, its check, or a cell that a student added
    cell_seconds: Seconds = 30  # any other cell; nbgrader's `c.Execute.timeout` sets it too
    notebook_seconds: Seconds = 1200
    memory_mb: Count = 2048
    processes: Count = 64  # and threads
    file_mb: Count = 256
    scratch_mb: Count = 512
    output_mb: Count = 32  # printed by one cell
    submission_mb: Count = 100
    submission_files: Count = 2000
    readable: tuple[str, ...] = ()  # more folders that students' code may read, such as data sets

    def behind(self, error: str, message: str) -> str | None:
        """The limit that an exception comes from, if any, as the end of a sentence."""
        text = f"{error}: {message}"
        signs = {
            f"needed more than {self.memory_mb} MB of memory": (
                "MemoryError",
                "can't allocate memory",
                "Cannot allocate memory",
            ),
            f"started more than {self.processes} processes or threads": (
                "BlockingIOError: [Errno 11]",
                "can't start new thread",
            ),
            f"wrote a file of more than {self.file_mb} MB": ("File too large",),
            f"wrote more than {self.scratch_mb} MB of files": ("No space left on device",),
            f"printed more than {self.output_mb} MB": ("OutputLimit",),
        }
        return next((cause for cause in signs if any(s in text for s in signs[cause])), None)
