"""egglog instances, which are kept because loading the rules takes longer than most saturations."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from threading import get_ident, local
from typing import IO, Any

from tilesat.ir.errors import TilesatError
from tilesat.rewrites.bindings import bindings, refuse_after_fork
from tilesat.rewrites.definition import Rule
from tilesat.rewrites.program import program_of
from tilesat.rewrites.terms.language import Constructor


class Attributes:
    """Numbers for Python values. Tuples of different classes are kept apart."""

    def __init__(self, values: Sequence[object] = (None,)) -> None:
        self.values: list[Any] = list(values)
        self.numbers = {(type(value), value): number for number, value in enumerate(values)}

    def __call__(self, value: object) -> int:
        number = self.numbers.setdefault((type(value), value), len(self.values))
        if number == len(self.values):
            self.values.append(value)
        return number


class Engine:
    """An egglog instance with a set of rules loaded."""

    def __init__(self, rules: tuple[Rule, ...], loaded: tuple[Constructor, ...], keep_all: bool) -> None:
        self.op_numbers = {op: number for number, op in enumerate(loaded)}
        self.egglog = bindings().EGraph()
        self.literals = Attributes()
        self._parsed: dict[str, list[Any]] = {}
        commands, self.askers = program_of(rules, loaded, self.literals, keep_all)
        for command in commands:
            self.egglog.run_program(*self.egglog.parse_program(command))
        self.run("(push)")
        self.is_spent = False

    def renew(self) -> None:
        """Forgets all but the rules."""
        if self.is_spent:
            self.run("(pop) (push)")
            self.is_spent = False

    def run(self, text: str) -> Any:
        if text not in self._parsed:
            self._parsed[text] = self.egglog.parse_program(text)
        return self.egglog.run_program(*self._parsed[text])

    def insert(self, table: str, rows: Iterable[Iterable[object]], file: IO[str]) -> None:
        """Through a file, which is ten times quicker than commands. Reopening it would flush it to disk."""
        file.seek(0)
        file.write("".join(["\t".join(map(str, row)) + "\n" for row in rows]))
        file.truncate()
        self.egglog.run_program(bindings().Input(bindings().PanicSpan(), table, file.name))


_latest = local()


@lru_cache(maxsize=16)
def _engine(rules: tuple[Rule, ...], loaded: tuple[Constructor, ...], keep_all: bool, _thread: int) -> Engine:
    return Engine(rules, loaded, keep_all)


def renew_latest() -> None:
    """Clears the e-graph that this thread used last. Call it while waiting, to spare the next saturation."""
    if engine := vars(_latest).pop(str(os.getpid()), None):
        engine.renew()


@contextmanager
def empty_engine(
    rules: tuple[Rule, ...], loaded: tuple[Constructor, ...], keep_all: bool
) -> Iterator[Engine]:
    refuse_after_fork()
    try:
        renew_latest()
        engine = _engine(rules, loaded, keep_all, get_ident())
        engine.renew()
        engine.is_spent = True
        yield engine
        vars(_latest)[str(os.getpid())] = engine
    except BaseException as failure:
        _engine.cache_clear()  # It may have stopped anywhere.
        if type(failure).__name__ in ("PanicException", "EggSmolError"):
            raise TilesatError(f"egglog failed: {failure}") from failure
        raise
