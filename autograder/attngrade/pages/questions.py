"""An autograded notebook as a list of questions, each with its answer, points and comments."""

from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from attngrade.pages.outputs import Output, outputs_for_the_student
from attngrade.pages.student_text import AS_TYPED, markdown_html, only_pictures
from attngrade.standings import CellKey, LabStandings, Standing

MAX_SHOWN = 20_000  # characters of one answer


@dataclass
class Answer:
    code: str = ""
    text: Markup = field(default_factory=Markup)


@dataclass
class Question:
    name: str
    answers: list[Answer] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    score: float = 0
    maximum: float = 0
    is_unmarked: bool = False
    is_marked_by_hand: bool = False  # although a test scores it

    def add_points(self, key: CellKey, lab: LabStandings, standing: Standing) -> None:
        self.score += standing.scores[key] or 0
        self.maximum += lab.maxima[key]
        self.is_unmarked |= key in standing.unmarked
        self.is_marked_by_hand |= key in standing.adjusted and key not in lab.written


def read_questions(
    notebook: str, cells: list[dict[str, Any]], lab: LabStandings, standing: Standing, mark: str
) -> list[Question]:
    """A question is an answer and the tests after it. Any cell that a person marks stands alone."""
    questions: list[Question] = []
    unseen = {key for key in lab.maxima if key[0] == notebook}
    takes_tests = False
    for cell, outputs in zip(cells, outputs_for_the_student(cells, mark), strict=True):
        marks = cell["metadata"].get("nbgrader", {})
        key = notebook, marks.get("grade_id", "")
        if not marks.get("solution") and key not in unseen:
            continue
        if marks.get("solution") or key in lab.written or not takes_tests:
            questions.append(Question(key[1]))
            takes_tests = bool(marks.get("solution")) and key not in lab.written
        question = questions[-1]
        question.outputs += outputs
        if marks.get("solution"):
            question.answers.append(_answer(cell))
        if key in standing.comments:
            question.comments.append(standing.comments[key])
        if key in unseen:
            question.add_points(key, lab, standing)
            unseen.remove(key)
    for key in filter(unseen.__contains__, lab.maxima):  # of a notebook that was not handed in
        questions.append(Question(key[1]))
        questions[-1].add_points(key, lab, standing)
    return questions


def _answer(cell: dict[str, Any]) -> Answer:
    typed = cell["metadata"].get(AS_TYPED)
    source = typed if isinstance(typed, str) else "".join(cell["source"])
    if len(source) > MAX_SHOWN and "data:image/" not in source:
        source = f"{source[:MAX_SHOWN]}\n\n... The rest is not shown."
    if cell["cell_type"] == "code":
        return Answer(code=source)
    return Answer(text=Markup(markdown_html(source, only_pictures(cell.get("attachments")))))
