"""A student's process. It runs cells and reports what it sees; it never judges.

`python -m attngrade.sandbox.runner` runs one with no confinement, on its standard streams.
"""

import ast
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from IPython.core.error import UsageError
from msgspec import msgpack

from attngrade.sandbox import messages
from attngrade.sandbox.checkers import Checkers
from attngrade.sandbox.limits import MEGABYTE
from attngrade.sandbox.messages import Observe, ObserveFurther, Remember, Reply, RunCell, Start
from attngrade.sandbox.outputs import Stream
from attngrade.sandbox.shell import GradingShell, describe_error
from attnlab.checks import codec
from attnlab.checks.contract import Case, Contract
from attnlab.checks.isolation import no_logs_or_warnings
from attnlab.checks.observe import observe_further, observe_plain_call

# What a line raises because the grader is not the student's machine: no Colab, no such folder.
_NOT_AT_HOME = (ImportError, UsageError, FileNotFoundError, EOFError)


class TimeLimit(BaseException):
    pass


class Runner:
    def __init__(self, shell: GradingShell) -> None:
        self.shell, self.names = shell, shell.user_ns
        self.checkers = Checkers(self.names)
        self.remembered: dict[str, dict[str, Any]] = {}

    def start(self, request: Start) -> str:
        self.shell.outputs.allowed = request.limits.output_mb * MEGABYTE
        work = Path("work").absolute()
        try:
            work.mkdir()
            for name, content in request.files.items():
                (work / name).parent.mkdir(parents=True, exist_ok=True)
                (work / name).write_bytes(content)
        except OSError as error:
            return f"its files could not be copied ({error})"
        os.environ["HOME"] = str(work.parent)
        os.chdir(work)
        sys.path.insert(0, "")
        return ""

    def answer(self, request: RunCell | Observe | ObserveFurther | Remember) -> Reply:
        is_test = isinstance(request, RunCell) and request.author == "test"
        reply = self.shell.outputs.begin(is_test)
        try:
            match request:
                case RunCell():
                    self._run_cell(request, reply)
                case Observe():
                    reply.observations = self._observe(request)
                case ObserveFurther():
                    reply.observations = self._observe_further(request)
                case Remember(exercise):
                    self.remembered[exercise] = dict(self.names)
        except BaseException as error:
            reply.raised = describe_error(error)
        self.shell.outputs.begin()
        return reply

    def _run_cell(self, request: RunCell, reply: Reply) -> None:
        before = dict(self.names)
        if request.author == "student":
            self.checkers.before_student_cell()
        if request.author == "test":
            self._run_test(request, reply)
        else:
            self._run_code(request, reply)
        if request.author == "instructor":
            self.checkers.after_instructor_cell(before)

    def _run_test(self, request: RunCell, reply: Reply) -> None:
        shell = self.shell
        shell.ast_node_interactivity = "last_expr"
        shell.display_formatter.formatters["text/plain"].float_precision = "%r"
        shell.input_transformers_post.clear()
        shell.ast_transformers = [self.checkers]
        self.checkers.restored = reply.restored
        self.checkers.restore_libraries()
        try:
            self._run(request.source, request, reply)
        finally:
            shell.ast_transformers = []

    def _run_code(self, request: RunCell, reply: Reply) -> None:
        """Go on past a line that fails only here. After a time-out, go on with the definitions."""
        source, definitions_only, stop = request.source, request.definitions_only, None
        if definitions_only:
            source = self._rest(source, 0, definitions_only)
        while source and (failure := self._run(source, request, reply)):
            error, line = failure
            assert reply.raised is not None
            if isinstance(error, TimeLimit) and not definitions_only:
                stop, definitions_only = reply.raised, True
            elif isinstance(error, _NOT_AT_HOME) or (
                definitions_only and isinstance(error, Exception)
            ):
                reply.passed_over.append(reply.raised)
            else:
                return
            reply.raised = None
            source = self._rest(source, line, definitions_only) if line else ""
        reply.raised = stop or reply.raised

    def _run(self, source: str, request: RunCell, reply: Reply) -> tuple[BaseException, int] | None:
        """The error that stopped the code, and the line of the cell that led to it."""
        shell = self.shell
        if request.author == "student":
            code = shell.transform_cell(source)
            name = shell.compile.get_code_name(source, code, shell.execution_count)
            shell.outputs.student_files.add(name)
        with _time_limit(request.seconds):
            result = shell.run_cell(source, store_history=True)
        if (error := result.error_before_exec or result.error_in_exec) is None:
            return None
        reply.raised = describe_error(error)
        step = error.__traceback__
        while step and step.tb_frame.f_globals is not self.names:
            step = step.tb_next
        return error, step.tb_lineno if step else 0

    def _rest(self, source: str, line: int, definitions_only: bool) -> str:
        try:
            statements = ast.parse(self.shell.transform_cell(source)).body
        except SyntaxError:
            return ""
        later = [statement for statement in statements if statement.lineno > line]
        return "\n".join(ast.unparse(s) for s in later if not definitions_only or _defines(s))

    def _observe(self, request: Observe) -> bytes:
        self.contract, self.cases = codec.decode(request.task, tuple[Contract, list[Case]])
        if request.references:
            references: dict[str, Any] = {"__name__": "references"}
            exec(request.references, references)
            self.names.update(self.remembered[request.exercise])
            self.names.update({name: references[name] for name in request.replaced})
        with _time_limit(request.seconds), no_logs_or_warnings():
            self.seen = [observe_plain_call(self.contract, self.names, c) for c in self.cases]
        return codec.encode(self.seen)

    def _observe_further(self, request: ObserveFurther) -> bytes:
        with _time_limit(request.seconds), no_logs_or_warnings():
            for index in request.cases:
                observe_further(self.seen[index], self.contract, self.names, self.cases[index])
                self.seen[index].run.outputs = self.seen[index].simulated.outputs = []
        return codec.encode([self.seen[index] for index in request.cases])


def _defines(statement: ast.stmt) -> bool:
    """Whether it binds a name without running anything of length."""
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        return not any(
            isinstance(node, ast.Call | ast.comprehension) for node in ast.walk(statement)
        )
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """An interrupt, which keeps the process. The grader ends one that does not heed it."""
    if sys.platform == "win32":
        yield
        return

    def interrupt(*arguments: object) -> NoReturn:
        raise TimeLimit

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def serve(shell: GradingShell, requests: int, replies: int) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nothing, standard)
    sys.stdout, sys.stderr = Stream(shell.outputs, "stdout"), Stream(shell.outputs, "stderr")
    incoming, outgoing = os.fdopen(requests, "rb"), os.fdopen(replies, "wb")
    runner, own_id = Runner(shell), os.getpid()
    with suppress(EOFError):
        while True:
            request = msgpack.decode(messages.receive(incoming), type=messages.Request)
            reply = runner.start(request) if isinstance(request, Start) else runner.answer(request)
            if os.getpid() != own_id:  # a cell forked, and this is its child
                return
            messages.send(outgoing, msgpack.encode(reply))


if __name__ == "__main__":
    serve(GradingShell.create(), os.dup(0), os.dup(1))
    os._exit(0)
