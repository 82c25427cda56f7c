"""Simulated submissions, made from the catalogue of right answers and known mistakes."""

import random

import nbformat
from nbformat import NotebookNode

from attngrade.answers import with_body, with_edits
from attngrade.labs import Lab
from attngrade.notebooks import filled_in

_RIGHT, _MISTAKEN, _BLANK = 70, 25, 5  # the odds for each exercise


def simulated_notebook(released: str, lab: Lab, seed: int, skew: float = 0) -> NotebookNode:
    """Each seed words its answers differently. With `skew`, a few mistakes are the common ones."""
    chance, answers = random.Random(f"{lab.name} {seed}"), {}
    notebook = nbformat.reads(released, as_version=4)
    stubs = {cell.id: cell.source for cell in notebook.cells}
    for name, exercise in lab.exercises.items():
        cell = lab.answer_cells[name]
        right = [
            lab.reference(name),
            *(with_body(cell, b) for b in exercise.right_answers.values()),
        ]
        mistaken = [with_edits(cell, mistake.edits) for mistake in exercise.mistakes]
        (kind,) = chance.choices([right, mistaken, [stubs[name]]], [_RIGHT, _MISTAKEN, _BLANK])
        (answer,) = chance.choices(kind, [rank**-skew for rank in range(1, len(kind) + 1)])
        answers[name] = f"# Simulated student {seed}\n" * (answer != stubs[name]) + answer
    for cell in notebook.cells:
        if cell.source == "YOUR ANSWER HERE" and chance.random() < 0.8:
            cell.source = f"A simulated answer by student {seed}."
    return filled_in(notebook, lab, **answers)
