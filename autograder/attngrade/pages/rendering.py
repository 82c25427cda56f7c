"""Filling in a page's template. Everything that goes into one is escaped, unless marked."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from attngrade.grading.classroom import Classroom
from attngrade.lms.wording import counted
from attngrade.settings import SIMULATED_FILE
from attnlab.checks.markup import sentence_html

_TERMINAL_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_LEXER, _FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)


def render(template: str, classroom: Classroom, **values: Any) -> bytes:
    is_simulated = (classroom.root / SIMULATED_FILE).is_file()
    page = _templates().get_template(f"{template}.html.jinja")
    return page.render(is_simulated=is_simulated, **values).encode(errors="replace")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "counted": counted,
        "points": lambda number: f"{round(number, 2):g}",
        "percent": lambda share: f"{share:.0%}",
        "sentence": lambda text: Markup(sentence_html(text)),
        "python": lambda code: Markup(highlight(code, _LEXER, _FORMATTER)),
        "uncoloured": lambda text: _TERMINAL_COLOURS.sub("", text),
    }
    return templates
