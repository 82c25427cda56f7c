"""The project as pip installs it, in a new environment outside the checkout."""

import ast
import shutil
import sys
import sysconfig
import venv

import pytest

from attngrade.labs import all_labs
from attnlab.paths import DATA, PACKAGE, ROOT
from helpers import run
from servers import jupyter_server

_POSIX_ONLY = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty"}
_POSIX_CALLS = {"fork", "getuid", "killpg", "mkfifo", "setsid", "uname", "SIGALRM", "SIGKILL"}
_USES_THE_DATA = """
import attnlab, attngrade.labs, attnlab.digits, attnlab.paths, attnlab.speech.spoken_digits
import pathlib
assert attnlab.paths.ROOT == pathlib.Path("attnlab_files").resolve()
assert attnlab.digits.line_of("42").shape == (1, 32, 64)
assert len(attnlab.speech.spoken_digits.say("42")) == 2
answers = attngrade.labs.lab_of("greedy_decode").answers()
assert attnlab.check("greedy_decode", answers=answers) == 1
"""


@pytest.fixture
def repository(tmp_path):
    """Of the working tree, so that what is not yet committed is tested too."""
    litter = shutil.ignore_patterns(".*", "build", "attnlab-work", "*.egg-info", "__pycache__")
    folder = shutil.copytree(ROOT, tmp_path / "repository", ignore=litter)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_start_and_demo_work(route, repository, tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    (site,) = environment.glob("lib/python*/site-packages")
    # It borrows our dependencies. The checkout's editable install is not on this path.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (environment / "share").symlink_to(f"{sys.prefix}/share")
    pip = [environment / "bin" / "python", "-m", "pip"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    source = f"git+{repository.as_uri()}"
    if route == "wheel":
        run(*pip, "wheel", *offline, repository, cwd=tmp_path)
        (source,) = tmp_path.glob("*.whl")
    run(*pip, "install", *offline, "--ignore-installed", source, cwd=tmp_path)
    shutil.rmtree(repository)

    def names(folder):
        files = (path for path in folder.rglob("*.*") if path.suffix != ".pyc")
        return {path.relative_to(folder) for path in files}

    assert names(site / "attnlab") == names(PACKAGE)
    assert names(site / "attnlab_files" / "data") == names(DATA)
    assert not list((site / "attnlab").rglob("earlier.py"))
    run(environment / "bin" / "python", "-c", _USES_THE_DATA, cwd=site)
    with jupyter_server([environment / "bin" / "attnlab", "start"], cwd=tmp_path) as server:
        listed = {each["name"] for each in server.get("api/contents").json()["content"]}
        assert listed == {"welcome.ipynb", *(lab.name for lab in all_labs())}
        assert "jupyter-config-data" in server.get("lab").text
    printed = run(environment / "bin" / "attngrade", "demo", "demo", cwd=tmp_path)
    assert "20 graded, 6 repaired" in printed and "--unconfined" not in printed
    assert (tmp_path / "demo" / "reports" / "class.html").is_file()


def test_the_students_side_uses_nothing_that_only_posix_has():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert getattr(node, "module", node.names[0].name) not in _POSIX_ONLY, path
            elif isinstance(node, ast.Attribute):
                assert node.attr not in _POSIX_CALLS, path
