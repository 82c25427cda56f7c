"""Fingerprints, which tell whether a submission or its tests have changed."""

import hashlib
from functools import cache
from pathlib import Path

from msgspec import msgpack

from attnlab.paths import PACKAGE


def digest(*parts: object) -> str:
    return hashlib.sha256(msgpack.encode(parts, order="deterministic")).hexdigest()


def code_digest(*folders: Path) -> str:
    return digest([path.read_bytes() for f in folders for path in sorted(f.rglob("*.py"))])


@cache
def grader_digest() -> str:
    """Of the code that a score depends on. The cases have a digest of their own."""
    ours = [Path(__file__).parents[1] / part for part in ("grading", "sandbox")]
    return code_digest(*ours, PACKAGE / "checks", PACKAGE / "recorded")
