import shutil

import pytest
import torch
from hypothesis import settings

from attngrade.class_folder import create_class
from attnlab.devices import best_device
from attnlab.paths import put_scripts_on_path
from classes import add_plain_assignment

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # the tests run side by side
put_scripts_on_path()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and best_device().type == "cpu":
        pytest.skip("needs a real CUDA or MPS device")


@pytest.fixture(scope="session", autouse=True)
def private_jupyter(tmp_path_factory):
    """Keeps the tests out of the user's own Jupyter settings and nbgrader cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("jupyter")))
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session")
def copy_of_a_class(tmp_path_factory, private_jupyter):
    """Makes classes that hold the labs and a plain assignment, and no submission."""
    empty = tmp_path_factory.mktemp("classes") / "empty"
    create_class(empty)
    add_plain_assignment(empty)
    return lambda: shutil.copytree(empty, tmp_path_factory.mktemp("class") / "Spring '27 (é)")
