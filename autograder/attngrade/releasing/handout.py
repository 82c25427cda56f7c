"""The zip that students get: one released lab, and all else that it needs to run."""

import importlib.metadata
import io
import json
import re
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import nbformat
from nbformat.v4 import new_code_cell
from packaging.requirements import Requirement

from attngrade.grading.folders import files_under
from attngrade.start_cell import start_cell
from attnlab.paths import DATA, PACKAGE, RECORDED, ROOT

# What the student's side imports, and the package that brings each.
PACKAGES = {
    "anywidget": "anywidget",
    "cv2": "opencv-python-headless",
    "matplotlib": "matplotlib",
    "msgspec": "msgspec",
    "nbclient": "nbclient",
    "nbformat": "nbformat",
    "numpy": "numpy",
    "PIL": "pillow",
    "rapidfuzz": "rapidfuzz",
    "safetensors": "safetensors",
    "torch": "torch",
}
SPEECH_PACKAGES = {name: name for name in ("pooch", "soundfile", "soxr", "tqdm", "transformers")}
_IGNORED = ["__pycache__", "*.pyc", ".ipynb_checkpoints"]
_README = """\
{lab}

On your own computer, with Python 3.11 or newer: unzip this folder, and run in it

    python -m pip install -r requirements.txt
    python -m jupyterlab {notebook}

It is best to do that in a virtual environment. If you have Jupyter already, just open the
notebook: its first cell installs what is missing.

On Google Colab: open {notebook} with File > Upload notebook, and run its first cell. It asks
for this zip, whenever Colab has started afresh. File > Download gives you your work.

Hand in {notebook}. To run the saved file from a clean start first, as the grader will:

    python -m attnlab check {notebook}

The data's credits and licences are in attnlab_files/data/README.md.
"""


def handout(release: Path) -> bytes:
    """Of one lab's folder in `release/`. Nothing is read from `source/` or the solutions."""
    files = _read(release)
    notebooks = [name for name in files if name.endswith(".ipynb") and "/" not in name]
    text = "".join(files[name].decode() for name in notebooks)
    if "attnlab" in text:  # an assignment of the instructor's own may need none of ours
        originals = {f"attnlab_files/course/{release.name}/{n}": c for n, c in files.items()}
        files |= {name: _with_start_cell(files[name], release.name) for name in notebooks}
        readme = _README.format(lab=release.name, notebook=notebooks[0]).encode()
        files = {"README.txt": readme} | _requirements(text) | _package(text) | originals | files
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in files.items():
            entry = ZipInfo(f"{release.name}/{name}")
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, member, ZIP_STORED if name.endswith(".npz") else ZIP_DEFLATED)
    return content.getvalue()


def _read(folder: Path) -> dict[str, bytes]:
    return {name: path.read_bytes() for name, path in files_under(folder, _IGNORED)}


def _with_start_cell(content: bytes, lab: str) -> bytes:
    notebook = nbformat.reads(content.decode(), as_version=4)
    cell = new_code_cell(start_cell(lab), id="attnlab-start")
    if notebook.nbformat_minor < 5:
        del cell["id"]
    notebook.cells.insert(0, cell)
    return f"{nbformat.writes(notebook)}\n".encode()


def _package(notebook_text: str) -> dict[str, bytes]:
    """Other labs' records stay out, since their diagnoses give much of their answers away."""
    checked = re.findall(r"attnlab\.check\(\W+(\w+)", notebook_text)
    labs = {path.parent.name for name in checked for path in RECORDED.glob(f"*/{name}.msgpack")}
    files = {
        f"attnlab/{name}": content
        for name, content in _read(PACKAGE).items()
        if not name.startswith(f"{RECORDED.name}/") or name.split("/")[1] in labs
    }
    data = {name: content for name, content in _read(DATA).items() if not name.endswith(".py")}
    files |= {f"attnlab_files/data/{name}": content for name, content in data.items()}
    files["attnlab/LICENSE"] = _licence().encode()
    files["attnlab_files/__main__.py"] = Path(__file__).with_name("start_script.py").read_bytes()
    return files


def _licence() -> str:
    in_checkout = ROOT / "LICENSE"
    installed = importlib.metadata.distribution("attnlab").read_text("licenses/LICENSE")
    return installed or in_checkout.read_text(encoding="utf-8")


def _requirements(notebook_text: str) -> dict[str, bytes]:
    stated = map(Requirement, importlib.metadata.requires("attnlab") or [])
    ranges = {each.name: str(each.specifier) for each in stated}
    wanted = PACKAGES | (SPEECH_PACKAGES if "attnlab.speech.pretrained" in notebook_text else {})
    packages = {module: name + ranges.get(name, "") for module, name in wanted.items()}
    lines = [*packages.values(), "jupyterlab" + ranges["jupyterlab"]]
    return {
        "requirements.txt": "".join(f"{line}\n" for line in sorted(lines)).encode(),
        "attnlab_files/packages.json": json.dumps(packages, indent=1).encode(),
    }
