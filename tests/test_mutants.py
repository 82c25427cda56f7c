"""Mistakes that nobody catalogued: each mutant of a reference is caught, or known harmless."""

from attngrade.answers import solution_body
from attngrade.labs import lab_of
from attnlab.checks.attempt import try_answer
from attnlab.checks.records import Record, load_record
from helpers import each_exercise, grading, namespace, spec, written
from mutation import mutants


class Detacher:
    """`detach`, and whether it ever had a gradient to cut. If not, the mutant is the reference."""

    has_cut = False

    def __call__(self, value):
        if not getattr(value, "requires_grad", False):
            return value
        self.has_cut = True
        return value.detach()


def is_caught(record, answers, indices):
    return any(
        not try_answer(
            Record(record.contract, [record.cases[i]], [record.expected[i]], []), answers
        )[1].passed
        for i in indices
    )


def survivors(exercise):
    """The mutants that the visible cases miss, and those that the hidden cases miss."""
    record, visible = grading(exercise).record, len(load_record(exercise).cases)
    parts = {"visible": range(visible), "hidden": range(visible, len(record.cases))}
    missed = {name: set() for name in parts}
    for line, body in mutants(solution_body(lab_of(exercise).answer_cells[exercise])):
        answers = namespace(exercise, written(exercise, body))
        answers["detached"] = detacher = Detacher()
        for name, indices in parts.items():
            caught = is_caught(record, answers, indices)
            if not caught and ("detached(" not in body or detacher.has_cut):
                missed[name].add(line)
    return missed


@each_exercise
def test_visible_and_hidden_cases_each_catch_every_mutant(exercise):
    harmless = set(spec(exercise).harmless_mutants)
    assert survivors(exercise) == {"visible": harmless, "hidden": harmless}


def test_mutants_are_of_every_kind():
    lines = {line for line, _ in mutants("y = x.masked_fill(m, 0).sum(dim=-1) - z\ny = y + z")}
    assert lines >= {
        "y = x.masked_fill(m, 0).sum(dim=-1) + z",  # operator
        "y = x.masked_fill(m, 0).sum(dim=-2) - z",  # axis
        "y = x.masked_fill(m, 1).sum(dim=-1) - z",  # constant
        "y = x.masked_fill(0, m).sum(dim=-1) - z",  # swapped arguments
        "y = x.sum(dim=-1) - z",  # dropped call
        "y = detached(x).masked_fill(m, 0).sum(dim=-1) - z",
        "y = x.masked_fill_(m, 0).sum(dim=-1) - z",
        "y += z",
    }
