"""A trace, and the cursors that move through it."""

import ctypes
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, Generic, Literal, TypeVar, overload

from . import _arguments, _native
from ._arguments import Ids, Text, Times, struct
from ._copier import string
from ._handle import Handle
from ._native import lib
from ._values import (
    Branch,
    Calls,
    Crash,
    Event,
    Flag,
    Frame,
    Gap,
    Instruction,
    Pause,
    Place,
    Position,
    Report,
    Stack,
)

E = TypeVar("E", bound=Event)

_KINDS: dict[type[Event], int] = {
    Branch: _native.EVENT_BRANCH,
    Gap: _native.EVENT_GAP,
    Pause: _native.EVENT_PAUSE,
    Instruction: _native.EVENT_INSTRUCTION,
}


class Cursor(Generic[E]):
    """Stands between two events, at first before all. Iterating moves it forwards.

    Trace.cursor() makes one.
    """

    def __init__(self, trace: "Trace", kinds: Iterable[type[E]], flags: Flag | None) -> None:
        wanted = set(kinds)
        if not wanted <= _KINDS.keys():
            raise TypeError("the kinds of event are Branch, Gap, Pause and Instruction")
        options = struct(
            _native.CursorOptions, kinds=sum(_KINDS[kind] for kind in wanted), branch_flags=flags
        )
        self._event = ctypes.POINTER(_native.Event)()
        self._handle = trace._handle
        self._key = self._handle.use(self._handle.open_cursor, options)
        weakref.finalize(self, self._handle.abandoned.append, self._key)

    def __enter__(self) -> "Cursor[E]":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees its memory now. Closing its trace does that too."""
        self._handle.close(self._key)

    def __iter__(self) -> "Cursor[E]":
        return self

    def __next__(self) -> E:
        event: E | None = self._handle.use(self._step, lib.hwtrace_cursor_next)
        if event is None:
            raise StopIteration
        return event

    def next(self) -> E | None:
        """Steps over the next event. None at the end."""
        return next(self, None)

    def prev(self) -> E | None:
        """Steps back over the event before, which next() has just given. None at the start."""
        event: E | None = self._handle.use(self._step, lib.hwtrace_cursor_prev)
        return event

    def backwards(self) -> Iterator[E]:
        """Steps back from where it stands, as far as the start."""
        while (event := self.prev()) is not None:
            yield event

    def seek(self, position: Position) -> None:
        """Moves to just before an instruction, which must be in the selection."""
        self._move(lib.hwtrace_cursor_seek, _arguments.position(position))

    def seek_time(self, time: int) -> None:
        """Moves to just before the first event at that time or later."""
        self._move(lib.hwtrace_cursor_seek_time, _arguments.number("time", time))

    def seek_start(self) -> None:
        """Moves to before the first event."""
        self._move(lib.hwtrace_cursor_seek_start)

    def seek_end(self) -> None:
        """Moves to after the last event, without decoding those before."""
        self._move(lib.hwtrace_cursor_seek_end)

    def position(self) -> Position:
        """That of the instruction or branch just given; for a gap, of the nearest instruction."""
        position: Position = self._handle.use(self._position)
        return position

    def _move(self, function: Any, *arguments: Any) -> None:
        self._handle.use(self._handle.call_cursor, function, self._key, *arguments)

    def _step(self, function: Any) -> Any:
        handle, event = self._handle, self._event
        has_event = handle.call_cursor(function, self._key, event)
        return handle.copier.event(event[0]) if has_event else None

    def _position(self) -> Any:
        found = ctypes.POINTER(_native.Position)()
        self._handle.call_cursor(lib.hwtrace_cursor_position, self._key, found)
        return self._handle.copier.copy(found[0])


class Trace:
    """An open recording; or several inputs or counts files, which give only a plain report.

    The options are hwtrace's flags. `cpu`, `pid` and `tid` also take a number or several, and
    `time` a pair of times as events have them, of which either may be None.

    Threads may share a trace, and then take turns. Separate traces work at once.
    """

    def __init__(
        self,
        *paths: Text,
        cpu: Ids | None = None,
        pid: Ids | None = None,
        tid: Ids | None = None,
        time: Times | None = None,
        call: str | None = None,
        inline: bool = False,
        strict: bool = False,
        symfs: Text | None = None,
        buildid_dir: Text | None = None,
        vmlinux: Text | None = None,
        kallsyms: Text | None = None,
        guestvmlinux: Text | None = None,
        guestkallsyms: Text | None = None,
        images: Iterable[Text] = (),
        buffer: str | None = None,
        raw: Literal["intel_pt", "cs_etm"] | None = None,
        formatted: bool = False,
        registers: Iterable[str] = (),
        cpu_model: str | None = None,
        engine: Literal["auto", "fast", "reference"] | None = None,
        jobs: int | None = None,
    ) -> None:
        flags = {_native.FORMATTED: formatted, _native.INLINE: inline, _native.STRICT: strict}
        options = struct(
            _native.Options,
            cpu=_arguments.id_list(cpu),
            pid=_arguments.id_list(pid),
            tid=_arguments.id_list(tid),
            time=_arguments.time_range(time),
            call=call,
            flags=sum(flag for flag, is_set in flags.items() if is_set),
            symfs=symfs,
            buildid_dir=buildid_dir,
            vmlinux=vmlinux,
            kallsyms=kallsyms,
            guestvmlinux=guestvmlinux,
            guestkallsyms=guestkallsyms,
            images=_arguments.texts(images),
            buffer=buffer,
            raw=raw,
            registers=_arguments.texts(registers),
            cpu_model=cpu_model,
            engine=engine,
            jobs=jobs,
        )
        self._handle = Handle(_arguments.texts(paths or ["perf.data"]), options)

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes it and its cursors. The values that it gave stay valid."""
        self._handle.close()

    @property
    def is_emulated(self) -> bool:
        """Whether an emulator made the trace, whose times then are not those of hardware."""
        return bool(self._handle.use(lib.hwtrace_is_emulated, self._handle.pointer))

    @property
    def time_unit(self) -> str | None:
        """That of all times: "ns" or "ticks". None if there are none."""
        return string(self._handle.use(lib.hwtrace_time_unit, self._handle.pointer))

    @property
    def warnings(self) -> list[str]:
        """What may make the answers so far incomplete or wrong."""
        return self._handle.use(self._handle.messages, lib.hwtrace_warning)

    @property
    def notices(self) -> list[str]:
        """What helps to read the answers so far."""
        return self._handle.use(self._handle.messages, lib.hwtrace_notice)

    @overload
    def cursor(self, *, flags: Flag | None = None) -> Cursor[Event]: ...

    @overload
    def cursor(self, kind: type[E], /, *kinds: type[E], flags: Flag | None = None) -> Cursor[E]: ...

    def cursor(self, *kinds: type[Event], flags: Flag | None = None) -> Cursor[Any]:
        """A cursor for those kinds of event, or else for branches, gaps and pauses.

        With `flags`, it gives only the branches that have one of them.
        """
        return Cursor(self, kinds, flags)

    def report(self, *, inclusive: bool = False) -> Report:
        """Counts for each function and thread; with `inclusive`, also with callees, and times."""
        options = struct(_native.ReportOptions, inclusive=bool(inclusive))
        report: Report = self._get(lib.hwtrace_get_report, options)
        return report

    def calls(
        self,
        function: str,
        *,
        sort: Literal["time", "instructions", "cycles"] | None = None,
        top: int | None = None,
    ) -> Calls:
        """The calls of the function with that name, signature or symbol; or the `top` slowest."""
        if top == 0:
            raise ValueError("top cannot be 0")
        options = struct(_native.CallsOptions, sort=sort, top=top)
        calls: Calls = self._get(lib.hwtrace_get_calls, _arguments.text(function), options)
        return calls

    def crash(self) -> Crash | None:
        """The crash that `hwtrace report` shows, if there was one."""
        crash: Crash | None = self._get(lib.hwtrace_get_crash)
        return crash

    def stack(self, position: Position) -> Stack:
        """The call stack at an instruction. It is fastest to ask for positions in order."""
        stack: Stack = self._get(lib.hwtrace_get_stack, _arguments.position(position))
        return stack

    def frames(self, place: Place) -> tuple[Frame, ...]:
        """The line at a place, in each function that is inlined there. Innermost first."""
        if not isinstance(place, Place):
            raise TypeError(f"expected a Place, not {type(place).__name__}")
        handle = self._handle
        function = handle.copier.pointers.get(place.function)
        if function is None:
            raise ValueError("the place did not come from this trace")
        raw = struct(
            _native.Place, address=place.address, function=function, file_offset=place.file_offset
        )
        stack: Stack = handle.use(handle.get, lib.hwtrace_get_frames, raw)
        return stack.frames

    def _get(self, function: Any, *arguments: Any) -> Any:
        return self._handle.use(self._handle.get, function, *arguments)
