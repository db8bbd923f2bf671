"""What the library's answers become. These are copies, so they outlive their trace."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

T = TypeVar("T")


class Error(Exception):
    """The library refused a request, or could not answer it."""

    __module__ = "hwtrace"  # as a traceback should name it


class _Listing(Sequence[T]):
    """An answer that reads as the tuple which is its first member."""

    __slots__ = ()
    __match_args__: Any

    @overload
    def __getitem__(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...

    def __getitem__(self, index: int | slice) -> Any:
        return getattr(self, self.__match_args__[0])[index]

    def __len__(self) -> int:
        return len(self[:])


class Flag(enum.IntFlag):
    """What kind of branch it is. The values are those of perf's sample flags."""

    BRANCH = 1 << 0
    CALL = 1 << 1
    RETURN = 1 << 2
    CONDITIONAL = 1 << 3
    SYSCALL = 1 << 4
    ASYNC = 1 << 5
    INTERRUPT = 1 << 6
    TX_ABORT = 1 << 7
    TRACE_BEGIN = 1 << 8
    TRACE_END = 1 << 9
    IN_TX = 1 << 10


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    """A trace has one for each function. They compare by identity, since names can repeat."""

    name: str
    signature: str
    symbol: str | None
    file: str | None


@dataclass(frozen=True, slots=True)
class Place:
    """A code address, which is 0 on the far side of a start or end of the trace."""

    address: int
    file: str | None
    symbol: str | None
    symbol_offset: int
    function: Function
    file_offset: int


@dataclass(frozen=True, slots=True)
class Position:
    """One execution of an instruction: its thread, and how many that had run before it."""

    tid: int
    instruction: int
    pid: int = 0
    stream: int = 0


# Events are not frozen, which would double the time that it takes to make one.
@dataclass(slots=True)
class Event:
    """When and where something happened. An ID that is not known is -1."""

    time: int
    cpu: int
    pid: int
    tid: int
    comm: str | None


@dataclass(slots=True)
class Branch(Event):
    """A taken branch, an interrupt, or a start or end of the trace."""

    source: Place
    target: Place
    flags: Flag


@dataclass(slots=True)
class Instruction(Event):
    """An instruction that ran, and its length in bytes."""

    where: Place
    length: int


@dataclass(slots=True)
class Gap(Event):
    """Trace that was lost, or could not be decoded."""

    where: Place
    cause: str
    description: str
    encoding: bytes


@dataclass(slots=True)
class Pause(Event):
    """Tracing was off for a while, so code may have run unseen."""

    cause: str
    description: str


@dataclass(frozen=True, slots=True)
class Frame:
    """A function that is running, and the line that it is at."""

    function: Function
    where: Place
    source_file: str | None
    line: int
    is_inlined: bool

    def __str__(self) -> str:
        line = f" at {self.source_file}:{self.line}" if self.source_file else ""
        return self.function.name + line + (" (inlined)" if self.is_inlined else "")


@dataclass(frozen=True, slots=True)
class Stack(_Listing[Frame]):
    """Frames, innermost first. Unless it is whole, outer callers may be missing."""

    frames: tuple[Frame, ...]
    is_whole: bool


@dataclass(frozen=True, slots=True)
class FunctionCount:
    """A function's row in a report. Times and inclusive counts are 0 unless asked for."""

    function: Function
    instructions: int
    calls: int
    cycles: int
    inclusive_instructions: int
    time: int
    inclusive_time: int
    is_inlined: bool


@dataclass(frozen=True, slots=True)
class ThreadCount:
    """A thread's row in a report."""

    pid: int
    tid: int
    comm: str | None
    instructions: int


@dataclass(frozen=True, slots=True)
class Problem:
    """All the gaps with one cause, in one file."""

    cause: str
    description: str
    gaps: int


@dataclass(frozen=True, slots=True)
class Report:
    """Exact counts. Functions and threads come busiest first."""

    instructions: int
    branches: int
    gaps: int
    pauses: int
    functions: tuple[FunctionCount, ...]
    threads: tuple[ThreadCount, ...]
    problems: tuple[Problem, ...]


@dataclass(frozen=True, slots=True)
class Call:
    """One call, with the cost of all that it called. Without timestamps, its times are 0."""

    function: Function
    id: str
    position: Position
    instructions: int
    cycles: int
    start: int
    duration: int
    switched_out: int
    untraced: int


@dataclass(frozen=True, slots=True)
class Calls(_Listing[Call]):
    """A function's whole calls, slowest first. `cut` counts those only partly in the trace."""

    calls: tuple[Call, ...]
    sort: str
    whole: int
    cut: int


@dataclass(frozen=True, slots=True)
class Crash:
    """How a process or firmware died. `position` is of the last instruction to finish before."""

    kind: str
    exception: str | None
    description: str
    signal: int
    pid: int
    tid: int
    is_in_doubt: bool
    where: Place | None
    address: int | None
    stack: Stack | None
    position: Position | None
