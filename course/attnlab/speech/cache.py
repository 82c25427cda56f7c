"""Where downloads and features are kept between runs."""

import os
from pathlib import Path

from attnlab.speech.extra import speech_package


def cache_folder() -> Path:
    named = os.environ.get("ATTNLAB_CACHE")
    return Path(named).expanduser() if named else speech_package("pooch").os_cache("attnlab")
