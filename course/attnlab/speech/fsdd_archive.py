"""Getting the files of the Free Spoken Digit Dataset: downloaded once, and verified at each use."""

import hashlib
import os
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from attnlab.errors import UserError
from attnlab.speech.cache import cache_folder
from attnlab.speech.extra import speech_package

URL = (
    "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/"
    "26eb9aaf76e81b692f806f9140c2d2777410d7a1.zip"
)
SPEAKERS = ("george", "jackson", "lucas", "nicolas", "theo", "yweweler")
NAMES = sorted(f"{d}_{s}_{i}.wav" for d in range(10) for s in SPEAKERS for i in range(50))
# Of the recordings joined in that order. GitHub does not promise the same archive twice.
SHA256 = "ddb17656a0bca4c5ddace082be188ca630516dc2ef1110afe3c4e9cc71173de4"
_MAX_BYTES = 2**16  # the longest recording has 37 kB


def fsdd_files() -> dict[str, bytes]:
    """Each recording's name and content, from `ATTNLAB_FSDD`, the cache or the download."""
    if named := os.environ.get("ATTNLAB_FSDD"):
        try:
            return _verified(Path(named).expanduser())
        except ValueError as error:
            raise UserError(f"ATTNLAB_FSDD names {named}, but {error}.") from error
    cached = cache_folder() / "fsdd.zip"
    try:
        return _verified(cached)
    except ValueError:
        return _download(cached)


def _download(target: Path) -> dict[str, bytes]:
    pooch = speech_package("pooch")
    pooch.get_logger().setLevel("WARNING")  # it would advise us to pin the archive's hash
    files: dict[str, bytes] = {}

    def fetch_and_verify(url: str, partial: str, registry: Any) -> None:
        # pooch gives the file its real name only after this returns.
        pooch.HTTPDownloader(progressbar=True, chunk_size=2**14)(url, partial, registry)
        files.update(_verified(Path(partial)))

    print(f"Downloading the recordings (17 MB) to {target}, once.", flush=True)
    try:
        target.unlink(missing_ok=True)
        pooch.retrieve(URL, None, target.name, target.parent, downloader=fetch_and_verify)
    except (OSError, ValueError) as error:
        raise UserError(
            f"The download failed: {error}. Try again, or fetch {URL} yourself, and put that "
            "file's path in the environment variable ATTNLAB_FSDD."
        ) from error
    return files or _verified(target)  # another kernel may have finished the download first


def _verified(path: Path) -> dict[str, bytes]:
    """Raises a ValueError that completes the sentence "..., but"."""
    if not path.exists():
        raise ValueError("there is no such file")
    try:
        found = _read_folder(path) if path.is_dir() else _read_zip(path)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"it cannot be read as a whole zip file ({error})") from error
    if missing := [name for name in NAMES if name not in found]:
        raise ValueError(f"it lacks {len(missing)} of the recordings, such as {missing[0]}")
    files = {name: found[name] for name in NAMES}
    if hashlib.sha256(b"".join(files.values())).hexdigest() != SHA256:
        raise ValueError("its recordings are damaged or changed (their SHA-256 differs)")
    return files


def _read_zip(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        members = {re.split(r"[/\\]", member)[-1]: member for member in archive.namelist()}
        return {n: archive.open(members[n]).read(_MAX_BYTES) for n in members.keys() & NAMES}


def _read_folder(path: Path) -> dict[str, bytes]:
    """Some browsers unpack what they download."""
    files = {file.name: file for file in path.rglob("*.wav")}
    return {name: files[name].read_bytes() for name in files.keys() & NAMES}
