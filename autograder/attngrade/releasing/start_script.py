"""What a released notebook's first cell runs. It is `attnlab_files/__main__.py` in the zip."""

import importlib.metadata
import importlib.util
import json
import subprocess
import sys
import zipfile
from pathlib import Path

from packaging.requirements import Requirement


def unpack(archive: Path) -> None:
    """Put the lab's files beside the running notebook. Nothing that is there is replaced."""
    with zipfile.ZipFile(archive) as zipped:
        for name in zipped.namelist():
            path = Path(*Path(name).parts[1:])
            is_the_notebook = path.suffix == ".ipynb" and len(path.parts) == 1
            if not is_the_notebook and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(zipped.read(name))


def is_missing(module: str, requirement: Requirement) -> bool:
    if importlib.util.find_spec(module) is None:
        return True
    try:
        version = importlib.metadata.version(requirement.name)
    except importlib.metadata.PackageNotFoundError:  # conda and OpenCV have other names for it
        return False
    return not requirement.specifier.contains(version, prereleases=True)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        raise RuntimeError("This lab needs Python 3.11 or newer.")
    for parent in Path(__file__).parents:
        if parent.is_file():
            unpack(parent)
    packages = json.loads(Path("attnlab_files/packages.json").read_text(encoding="utf-8"))
    missing = {m: text for m, text in packages.items() if is_missing(m, Requirement(text))}
    if missing:
        print(f"Installing {', '.join(missing.values())}. This can take some minutes.", flush=True)
        command = [sys.executable, "-m", "pip", "install", "--quiet", *missing.values()]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"pip could not install them. See README.txt.\n{done.stderr}")
    importlib.invalidate_caches()
    is_stale = missing.keys() & sys.modules.keys()
    print("Restart the kernel, then run this cell again." if is_stale else "The lab is ready.")


if __name__ == "__main__":
    main()
