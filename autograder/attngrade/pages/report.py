"""`attngrade report`: one page on what to teach again, and on what needs a person."""

from pathlib import Path

from attngrade.grading.folders import replace_file
from attngrade.lms.course import opened_class
from attngrade.lms.wording import counted
from attngrade.pages.class_statistics import LabStatistics
from attngrade.pages.rendering import render
from attngrade.standings import read_labs_with_work


def write_report(course: Path, lab: str | None) -> list[str]:
    """Returns what to tell the instructor."""
    with opened_class(course) as (classroom, gradebook):
        labs = [LabStatistics(each) for each in read_labs_with_work(classroom, gradebook, lab)]
        path = classroom.root / "reports" / f"{labs[0].lab.name if lab else 'class'}.html"
        title = classroom.layout.course_id or classroom.root.name
        replace_file(path, render("report", classroom, title=title, labs=labs))
    lines = []
    for each in labs:
        lines.append(
            f"{each.lab.name}: {len(each.scored):,} with a score, "
            f"{len(each.with_status('flagged')):,} of them flagged; "
            f"{len(each.with_status('not graded')):,} not graded"
        )
        lines += [
            f"  {counted(len(mistake.students), 'student')} in {mistake.exercise}: {mistake.name}"
            for mistake in each.mistakes[:3]
        ]
    return [*lines, f"The report is {path}"]
