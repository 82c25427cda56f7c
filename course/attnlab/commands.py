"""What the `attnlab` and `attngrade` commands share: their help, and how they report errors."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

from attnlab.errors import UserError

CANNOT_RUN = 2  # as argparse exits on a wrong argument


def add_command(
    commands: Any, name: str, run: Callable[[argparse.Namespace], int], summary: str, example: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"Example: {example}",
    )
    parser.set_defaults(run=run)
    return parser


def run_command(program: str, arguments: argparse.Namespace) -> int:
    # jsonschema would spend over a second on this optional module, for formats that we never check.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        return arguments.run(arguments)
    except (UserError, OSError) as error:
        print(f"{program}: {error}", file=sys.stderr)
        return CANNOT_RUN
    except KeyboardInterrupt:
        return 130
