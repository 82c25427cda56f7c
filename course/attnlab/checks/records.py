"""The visible cases of each exercise, with what the reference and each mistake gave on them."""

from functools import cache

from msgspec import Struct

from attnlab.checks import codec
from attnlab.checks.contract import Case, Contract
from attnlab.checks.judge import Aspect
from attnlab.checks.observation import Observation
from attnlab.paths import RECORDED


class KnownMistake(Struct):
    """A mistake, known by how it behaves in the first aspect that it gets wrong."""

    name: str
    message: str
    aspect: Aspect
    observed: list[Observation]


class Record(Struct):
    contract: Contract
    cases: list[Case]
    expected: list[Observation]
    mistakes: list[KnownMistake]


@cache
def load_record(exercise: str) -> Record:
    paths = {path.stem: path for path in sorted(RECORDED.glob("*/*.msgpack"))}
    if exercise not in paths:
        raise ValueError(f"There is no exercise {exercise!r}. There are: {', '.join(paths)}.")
    return codec.decode(paths[exercise].read_bytes(), Record)


def lab_contracts(lab: str) -> list[Contract]:
    """A lab's exercises, in the order of its notebook."""
    contracts = [load_record(path.stem).contract for path in (RECORDED / lab).glob("*.msgpack")]
    if not contracts:
        raise ValueError(f"There is no lab {lab!r}.")
    return sorted(contracts, key=lambda contract: contract.position)
