"""A student's Markdown as HTML in which their own tags and scripts are only text."""

import base64
import html
import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

Pictures = dict[str, dict[str, str]]  # a cell's attachments
AS_TYPED = "as_typed"  # in a cell's metadata, once its source has been rewritten

_PICTURE = r"data:image/(png|jpeg|gif);base64,"
# No relative link: the formgrader serves a student's own HTML files beside their notebook.
_LINK = re.compile(rf"https?://|mailto:|attachment:|{_PICTURE}", re.I)
_MATH = {"math_inline": "$", "math_inline_double": "$$", "math_block": "$$", "amsmath": ""}


def markdown_html(source: str, pictures: Pictures) -> str:
    return _markdown().render(source, {"pictures": pictures})


def make_inert(cell: dict[str, Any]) -> None:
    """Rewrite a student's text cell, so that nbconvert and Jupyter find nothing in it to run.

    Doing it twice changes nothing more.
    """
    typed = cell["metadata"].get(AS_TYPED)
    typed = typed if isinstance(typed, str) else cell["source"]
    if cell["cell_type"] == "raw":  # nbconvert copies these into the page as they are
        typed = textwrap.indent(typed, "    ")
    cell["cell_type"], cell["source"] = "markdown", typed
    if "<" in typed or "[" in typed:  # without these there is no tag, link or picture
        page = markdown_html(typed, only_pictures(cell.get("attachments")))
        # On one line, since Markdown would resume after a blank one.
        cell["source"] = "<div>" + page.replace("\n", "&#10;") + "</div>"
        cell["metadata"] = cell["metadata"] | {AS_TYPED: typed}


def only_pictures(attachments: Any) -> Pictures:
    pictures = {}
    for name, bundle in attachments.items() if isinstance(attachments, dict) else ():
        for kind in ("image/png", "image/jpeg", "image/gif"):
            with suppress(ValueError, KeyError, TypeError):
                if name.isprintable():
                    pictures[name] = {kind: clean_base64(bundle[kind])}
    return pictures


def clean_base64(text: str) -> str:
    return base64.b64encode(base64.b64decode(text)).decode()


@cache
def _markdown() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.use(dollarmath_plugin, allow_labels=False, double_inline=True).use(amsmath_plugin)
    markdown.validateLink = lambda url: bool(_LINK.match(url))  # type: ignore[method-assign]
    markdown.add_render_rule("image", _image)
    for kind in _MATH:
        markdown.add_render_rule(kind, _math)
    return markdown


def _image(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Only a picture that is in the notebook is shown, so that a page fetches nothing."""
    address, alt = str(tokens[at].attrs["src"]), tokens[at].content
    name = _markdown().normalizeLinkText(address).removeprefix("attachment:")
    for kind, content in env["pictures"].get(name, {}).items():
        address = f"data:{kind};base64,{content}"
    if not re.match(_PICTURE, address):
        return html.escape(f"![{alt}]({address})")
    return f'<img src="{html.escape(address)}" alt="{html.escape(alt)}">'


def _math(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    fence = _MATH[tokens[at].type]
    return f'<span class="tex">{fence}{html.escape(tokens[at].content)}{fence}</span>'
