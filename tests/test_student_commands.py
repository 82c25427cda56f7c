"""`attnlab start`, `check` and `progress`."""

import copy

import nbformat
import pytest
import requests

from attngrade.labs import all_labs, lab_of
from attnlab.cli import main
from attnlab.paths import COURSE
from attnlab.saved import running
from attnlab.workspace import copy_labs
from helpers import cell, mistaken, released, save, solved, written
from servers import jupyter_server

MASKS = all_labs()[0]


@pytest.fixture
def check(tmp_path, capsys):
    def run_check(notebook, name="01_masks.ipynb"):
        path = tmp_path / name
        path.write_bytes(notebook) if isinstance(notebook, bytes) else save(notebook, path)
        before = path.read_bytes()
        code = main(["check", str(path)])
        assert path.read_bytes() == before
        return code, "".join(capsys.readouterr())

    return run_check


def test_start_serves_the_labs_on_loopback_behind_a_token(tmp_path):
    with jupyter_server(["attnlab", "start", "my labs"], cwd=tmp_path) as server:
        assert server.info["hostname"] == "localhost" and len(server.info["token"]) >= 32
        assert "welcome.ipynb" in server.get("").url
        names = {entry["name"] for entry in server.get("api/contents").json()["content"]}
        assert names == {"welcome.ipynb", *(lab.name for lab in all_labs())}
        del server.session.headers["Authorization"]
        server.session.cookies.clear()
        with pytest.raises(requests.HTTPError, match="403"):
            server.get("api/contents")


def test_start_keeps_work_and_restores_what_is_missing(tmp_path):
    added, _ = copy_labs(tmp_path)
    mine, lost = tmp_path / "01_masks/01_masks.ipynb", tmp_path / "02_attention/earlier.py"
    mine.write_text("my work")
    lost.unlink()
    assert copy_labs(tmp_path) == (1, added - 1)
    assert mine.read_text() == "my work" and lost.exists()


def test_start_refuses_the_originals_and_a_file(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["start", str(COURSE)]) == main(["start", str(tmp_path / "file")]) == 2
    assert capsys.readouterr().err.count("attnlab: ") == 2


def test_check_passes_a_solved_notebook_that_was_renamed_and_saved_on_windows(check):
    lab = lab_of("rotary")  # which needs its earlier.py
    notebook = solved(lab)
    cell(notebook, "test_rotary").metadata.nbgrader.points = 5  # as an instructor may
    content = nbformat.writes(notebook).replace("\n", "\r\n").encode("utf-8-sig")
    code, text = check(content, "lab (1).ipynb")
    assert code == 0
    assert "4 of 4 exercises pass, for 13 of 13 points" in text
    assert "Hand this file in as 03_positions.ipynb" in text and "byte-order mark" in text


def test_check_explains_failures_from_a_clean_start(check):
    notebook = solved(
        MASKS,
        causal_mask=mistaken("causal_mask", "diagonal blocked"),
        pad_lines=written("pad_lines", "return helper_in_a_deleted_cell(images)"),
    )
    cell(notebook, "test_causal_mask").source = "1.0"
    notebook.cells.append(nbformat.v4.new_code_cell("1 / 0"))
    code, text = check(notebook)
    assert code == 1
    for phrase in (
        "seeing itself",
        "NameError",
        "ZeroDivisionError",
        "Next: pad_lines",
        "3 of 5 ex",
    ):
        assert phrase in text


def test_check_finds_what_would_trip_the_grader(check):
    notebook = solved(MASKS)
    notebook.cells.remove(cell(notebook, "test_pad_lines"))
    notebook.cells.append(copy.deepcopy(cell(notebook, "causal_mask")) | {"id": "copy"})
    code, text = check(nbformat.from_dict(notebook))
    assert code == 1
    assert "`test_pad_lines` is missing" in text and "`causal_mask` is there 2 times" in text


@pytest.mark.parametrize(
    ("body", "limit", "phrase"),
    [("while True: pass", 3, "ran for over"), ("import os; os._exit(1)", 120, "ended")],
)
def test_check_names_the_cell_that_hangs_or_dies(check, monkeypatch, body, limit, phrase):
    monkeypatch.setattr(running, "CELL_SECONDS", limit)
    notebook = released(MASKS)
    notebook.cells.insert(1, nbformat.v4.new_code_cell(body))
    code, text = check(notebook)
    assert code == 2 and "Cell 2 of" in text and phrase in text


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"", "not a whole notebook"),
        (b"%PDF-1.7 \xff\xfe", "not a whole notebook"),
        (b"[1, 2]", "not a whole notebook"),
        (b'{"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [{}]}', "not a whole"),
        ((COURSE / "01_masks/01_masks.ipynb").read_bytes()[:5000], "not a whole notebook"),
        ((COURSE / "welcome.ipynb").read_bytes(), "none of a lab's marked cells"),
    ],
    ids=["empty", "pdf", "other json", "empty cell", "cut short", "another notebook"],
)
def test_check_says_why_it_cannot_read_a_file(check, content, phrase):
    code, text = check(content)
    assert code == 2 and phrase in text


def test_progress_covers_every_lab(tmp_path, capsys):
    copy_labs(tmp_path)
    notebook = solved(MASKS, padding_mask=mistaken("padding_mask", "max_len ignored"))
    cell(notebook, "blank_padding").source = "Because of biases."
    save(notebook, tmp_path / "01_masks/01_masks.ipynb")
    (tmp_path / "03_positions/03_positions.ipynb").write_text("{")
    assert main(["progress", str(tmp_path)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "[##..#]" in lines[0] and "1 of 2 questions" in lines[0]
    assert "0 of 5 exercises" in lines[1] and "not a whole notebook" in lines[2]
    assert lines[-1].startswith("Next: padding_mask in")
