"""The first cell of a notebook in a release zip. The grader passes over it."""

import re

# In a function, so that it binds no name that an answer could come to rely on.
_SOURCE = """\
# Run this first. It finds the lab's files, and installs any package that is missing.
def _start(lab="LAB"):
    import glob
    import os
    import runpy
    import sys

    if os.environ.get("NBGRADER_EXECUTION"):
        return
    if "google.colab" in sys.modules and not glob.glob(f"{lab}*.zip"):
        from google.colab import files

        print(f"Choose {lab}.zip.")
        files.upload()
    zipped = [f"{archive}/{lab}/attnlab_files" for archive in glob.glob(f"{lab}*.zip")]
    found = glob.glob("attnlab_files") + zipped
    assert found, f"Keep this notebook in its unzipped folder, or put {lab}.zip beside it."
    runpy.run_path(found[0], run_name="__main__")


_start()"""
_ANY_LAB = re.compile(re.escape(_SOURCE).replace("LAB", '[^"\n]+'))


def start_cell(lab: str) -> str:
    return _SOURCE.replace("LAB", lab)


def is_start_cell(source: str) -> bool:
    return bool(_ANY_LAB.fullmatch(source.strip()))
