"""Each accident, in a lab and in an assignment written for plain nbgrader."""

import nbformat
import pytest

from accidents import ACCIDENTS, ALL, NO_SCORE, THE_REST
from classes import LAB, PLAIN, Work, autograded, configure, grade, gradebook, outcome
from lms_class import files_in


@pytest.mark.parametrize("name", [LAB, PLAIN])
def test_each_accident_gets_its_fair_score(copy_of_a_class, name, subtests):
    course = copy_of_a_class()
    configure(course, "c.AttnGrade.exercise_seconds = c.AttnGrade.cell_seconds = 5")
    for student, accident in ACCIDENTS.items():
        accident.happen(work := Work(course, name))
        work.hand_in(student)
    handed_in = files_in(course / "submitted")
    done = grade(course)
    assert done.returncode == 5, done.stderr
    assert files_in(course / "submitted") == handed_in

    fair = {ALL: work.total, THE_REST: work.total - work.points, NO_SCORE: None}
    for student, accident in ACCIDENTS.items():
        with subtests.test(student):
            score, status, notes = outcome(course, name, student)
            assert (score, status) == (fair[accident.fair], accident.status or status), notes
            assert accident.cause in notes
            assert (f" {student}: " in done.stdout) == (status != "graded")
            if score is not None:
                nbformat.validate(autograded(course, name, student))
                with gradebook(course) as book:
                    flagged = book.find_submission_notebook(name, name, student).flagged
                assert flagged == (status == "flagged")
