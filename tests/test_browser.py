"""A student's and a marker's path through a real browser."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from attngrade.labs import lab_of
from browser import find_chromium
from classes import LAB, grade, total
from helpers import released, save, spec
from lab_page import OpenNotebook, attnlab_start, offline_jupyterlab, visit
from pen import strokes_of

pytest_plugins = ["browser"]

ANSWER = "return torch.ones(length, length, dtype=torch.bool, device=device).triu({})"
PAD_CELL = f"""\
import sys
sys.path.append({str(Path(__file__).parent)!r})
from attnlab.widgets import explore_drawing
from pen import NearestDigit, read
reader = NearestDigit()
explore_drawing(read, reader)"""


def scratch_notebook(folder, **sources):
    cells = [new_code_cell(source, id=name) for name, source in sources.items()]
    notebook = new_notebook(cells=cells, metadata=released(lab_of("causal_mask")).metadata)
    return save(notebook, folder / "scratch.ipynb").name


def expect_one_picture(output, alt):
    picture = output.locator("img:visible")
    expect(picture).to_have_count(1)
    expect(picture).to_have_attribute("alt", re.compile(alt))
    expect(picture).not_to_have_js_property("naturalWidth", 0)


def draw(page, canvas, strokes):
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    for stroke in strokes:
        first, *rest = np.array(stroke) * box["height"] + (box["x"], box["y"])
        page.mouse.move(*first)
        page.mouse.down()
        for point in rest:
            page.mouse.move(*point)
        page.mouse.up()


def test_from_a_stub_to_the_formgrader(page, blocked, tmp_path, copy_of_a_class):
    path, lab = f"{LAB}/{LAB}.ipynb", lab_of("causal_mask")
    pasted = ["pad_lines", "padding_mask", "image_padding_mask"]
    with attnlab_start(tmp_path) as server:
        notebook = OpenNotebook(page, server, path)
        notebook.run("setup")
        notebook.run("causal_mask")
        expect(notebook.run("test_causal_mask")).to_contain_text("causal_mask: not yet")
        expect(notebook.run("explore_masks(")).to_contain_text("This cell is waiting for")

        notebook.type_last_line("causal_mask", ANSWER.format(0))
        notebook.run("causal_mask")
        report = notebook.run("test_causal_mask")
        mistake = next(m for m in spec("causal_mask").mistakes if m.name == "diagonal blocked")
        expect(report).to_contain_text(mistake.message.replace("`", ""))
        expect_one_picture(report, "expected, yours, difference")

        notebook.type_last_line("causal_mask", ANSWER.format(1))
        notebook.run("causal_mask")
        expect(notebook.run("test_causal_mask")).to_contain_text("causal_mask: passed")

        for exercise in pasted:
            notebook.paste(exercise, lab.reference(exercise))
            notebook.run(exercise)
        figure = notebook.run("explore_masks(")
        expect(figure.get_by_role("status")).to_contain_text("4, 0, 8 of 10 feature columns")
        slider = figure.get_by_role("slider", name="width of line 2")
        slider.drag_to(slider, target_position={"x": slider.bounding_box()["width"] - 1, "y": 8})
        expect(figure.get_by_role("status")).to_contain_text("4, 0, 0 of 10 feature columns")
        for _ in range(8):
            page.keyboard.press("ArrowDown")
        expect(figure.get_by_role("status")).to_contain_text("4, 0, 2 of 10 feature columns")
        figure.get_by_role("radio", name="32").click()
        expect_one_picture(figure, "2, 0, 1 of 5 feature columns")
        notebook.save()
    assert blocked == []

    saved = nbformat.read(tmp_path / path, as_version=4)
    still = next(c for c in saved.cells if "explore_masks(" in c.source).outputs[0]
    assert {"image/png", "text/html"} <= set(still.data)

    course = copy_of_a_class()
    (folder := course / "submitted" / "ada" / LAB).mkdir(parents=True)
    (folder / f"{LAB}.ipynb").write_bytes((tmp_path / path).read_bytes())
    assert grade(course).returncode == 0
    earned = sum(spec(exercise).points for exercise in [*pasted, "causal_mask"])
    assert total(course, LAB, "ada") == earned

    with offline_jupyterlab(["jupyter", "lab", "--allow-root"], cwd=course) as server:
        (submission,) = server.get(f"formgrader/api/submitted_notebooks/{LAB}/{LAB}").json()
        visit(page, server, "lab")
        visit(page, server, f"formgrader/submissions/{submission['id']}/")
        expect(page.get_by_role("main")).to_contain_text(ANSWER.format(1))
        for exercise, points in [("causal_mask", 1), ("downsampling_factor", 0)]:
            score = page.locator(f"input#test_{exercise}")
            expect(score).to_have_attribute("placeholder", str(points))
        page.locator("input#blank_padding").fill("1.5")
        with page.expect_response(re.compile("/formgrader/api/grade/")):
            page.keyboard.press("Tab")
        page.close()
    assert total(course, LAB, "ada") == earned + 1.5
    # nbgrader's own page asks a CDN for MathJax. It was refused, and marking worked without it.
    blocked[:] = [address for address in blocked if "/mathjax/" not in address]


def test_digits_drawn_with_the_mouse_are_read(page, tmp_path):
    name = scratch_notebook(tmp_path, pad=PAD_CELL, later="read = reader = None")
    with attnlab_start(tmp_path, theme="Dark") as server:
        notebook = OpenNotebook(page, server, name)
        figure = notebook.run("pad")
        caption = figure.get_by_role("status")
        expect(caption).to_have_text("The reader reads 47.")
        notebook.run("later")

        figure.get_by_role("button", name="Clear").click()
        expect(caption).to_have_text("Nothing is drawn yet.")
        draw(page, figure.locator("canvas"), strokes_of("20 63", np.random.default_rng(0)))
        expect(caption).to_have_text("The reader reads 2063.")
        figure.get_by_role("button", name="Undo").click()
        expect_one_picture(figure, "The reader reads 206[.]")
        notebook.save()

        notebook.restart_kernel()
        figure.get_by_role("button", name="Clear").click()
        expect(caption).to_contain_text("run this cell again")

    # A new kernel has never heard of the widget. An edited copy is not trusted either.
    text = (tmp_path / name).read_text()
    (tmp_path / "untrusted.ipynb").write_text(text.replace("reader = None", "reader = 0"))
    with attnlab_start(tmp_path) as server:
        for path in (name, "untrusted.ipynb"):
            figure = OpenNotebook(page, server, path).cell("pad")
            expect_one_picture(figure, "The reader reads 47[.]")


def test_without_the_widgets_front_end_the_still_picture_shows(page, tmp_path):
    page.route("**/lab/extensions/@jupyter-widgets/**", lambda route: route.abort())
    name = scratch_notebook(tmp_path, pad=PAD_CELL)
    with attnlab_start(tmp_path) as server:
        figure = OpenNotebook(page, server, name).run("pad")
        expect(figure).to_contain_text("This is a still picture.")
        expect_one_picture(figure, "The reader reads 47[.]")


@pytest.mark.parametrize("ci, outcome", [("", pytest.skip), ("true", pytest.fail)])
def test_no_browser_is_a_skip_but_in_ci_a_failure(monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="browser") as raised:
        find_chromium()
    assert raised.type is outcome.Exception
