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
    return code_digest(Path(__file__).parents[1], PACKAGE / "checks", PACKAGE / "recorded")
