"""Mistakes that nobody catalogued: every mutant of a reference is caught, or known to be harmless."""

from helpers import each_exercise, grading, namespace, spec, written
from mutation import mutants

from attngrade.answers import solution_body
from attngrade.labs import lab_of
from attnlab.checks.judge import judge
from attnlab.checks.observe import observe
from attnlab.checks.records import load_record


def is_caught(contract, answers, cases, expected):
    return any(
        not judge(contract, [case], [model], [observe(contract, answers, case)]).passed
        for case, model in zip(cases, expected, strict=True)
    )


@each_exercise
def test_visible_and_hidden_cases_each_catch_every_mutant(exercise):
    graded, visible = grading(exercise), len(load_record(exercise).cases)
    parts = {"visible": slice(visible), "hidden": slice(visible, None)}
    survivors = {name: set() for name in parts}
    tried = 0
    for line, body in mutants(solution_body(lab_of(exercise).answer_cells[exercise])):
        tried += 1
        answers = namespace(exercise, written(exercise, body))
        for name, part in parts.items():
            if not is_caught(graded.contract, answers, graded.cases[part], graded.expected[part]):
                survivors[name].add(line)
    harmless = set(spec(exercise).harmless_mutants)
    assert tried >= 10
    assert survivors == {"visible": harmless, "hidden": harmless}
