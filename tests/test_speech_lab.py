"""Lab 07's notebook, when the recordings, the models or the `speech` extra cannot be had."""

import os
import shutil

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from attngrade.labs import lab_of
from attnlab.errors import UserError
from attnlab.paths import COURSE
from attnlab.speech.pretrained import load_pretrained
from helpers import solved

LAB = lab_of("freeze")
EXTRA = ["transformers", "pooch", "soundfile", "soxr"]


def run_lab(folder, first_cell="", **environment):
    """All that the solved notebook prints. Any error in a cell fails the test."""
    shutil.copy(COURSE / LAB.name / "earlier.py", folder)
    notebook = solved(LAB)
    for cell in notebook.cells:
        cell.source = cell.source.replace("STEPS = 300", "STEPS = 20")
    notebook.cells.insert(0, new_code_cell(first_cell))
    environment = os.environ | {"ATTNLAB_FSDD": str(folder / "absent.zip")} | environment
    NotebookClient(notebook, timeout=600).execute(cwd=str(folder), env=environment)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "".join(output.get("text") or output.data["text/plain"] for output in outputs)
    assert "4 of 4 exercises pass" in text
    return text


def test_without_the_extra_it_says_what_to_install_and_the_checks_work(tmp_path):
    text = run_lab(tmp_path, f"import sys\nsys.modules.update(dict.fromkeys({EXTRA}))")
    assert "The models are not available" in text and f"pip install {' '.join(EXTRA)}" in text


def test_without_the_models_it_says_how_to_get_them(tmp_path):
    text = run_lab(tmp_path, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "no models"))
    assert "hf download openai/whisper-tiny" in text and "Training on" not in text


@pytest.mark.slow
def test_without_the_recordings_it_says_so_and_trains_on_the_shipped_features(tmp_path):
    text = run_lab(tmp_path)
    for phrase in ("recordings are not available", "step 20 of 20", "Accuracy: ", "cannot take a"):
        assert phrase in text
    assert "Whisper alone" not in text


def test_another_kind_of_model_is_not_taken_for_whisper(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(UserError, match="not a Whisper model"):
        load_pretrained(str(tmp_path), str(tmp_path))
