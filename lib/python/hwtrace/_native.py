"""hwtrace.h in terms of ctypes. A test compiles these declarations against that header."""

import ctypes
from ctypes import (
    POINTER,
    c_char_p,
    c_int,
    c_int32,
    c_size_t,
    c_uint8,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

FORMATTED, INLINE, STRICT = 1, 2, 4
EVENT_BRANCH, EVENT_GAP, EVENT_PAUSE, EVENT_INSTRUCTION = 1, 2, 4, 8


def _struct(name: str, *groups: tuple[str, Any]) -> Any:
    """After the size, each group gives the names of some members and their type."""
    fields = [(member, kind) for members, kind in groups for member in members.split()]
    return type(name, (ctypes.Structure,), {"_fields_": [("size", c_size_t), *fields]})


def _list(name: str, item: Any) -> tuple[tuple[str, Any], ...]:
    return (name + "s", POINTER(POINTER(item))), (name + "_count", c_size_t)


def _out(struct: Any) -> Any:
    return POINTER(POINTER(struct))


Options = _struct(
    "options",
    ("symfs buildid_dir vmlinux kallsyms", c_char_p),
    ("jobs per_thread", c_uint32),
    ("guestvmlinux guestkallsyms buffer raw cpu_model engine", c_char_p),
    ("registers images", POINTER(c_char_p)),
    ("cpu pid tid time call", c_char_p),
    ("flags", c_uint64),
)
Context = _struct("context", ("time", c_uint64), ("cpu pid tid", c_int32), ("comm", c_char_p))
Function = _struct("function", ("name signature symbol file", c_char_p))
Place = _struct(
    "place",
    ("address", c_uint64),
    ("file symbol", c_char_p),
    ("symbol_offset", c_uint64),
    ("function", POINTER(Function)),
    ("file_offset", c_uint64),
)

_context = ("context", POINTER(Context))
_function = ("function", POINTER(Function))
_where = ("where", POINTER(Place))
_cause = ("cause description", c_char_p)

Branch = _struct("branch", _context, ("from to", POINTER(Place)), ("flags", c_uint32))
Gap = _struct(
    "gap", _context, _where, _cause, ("encoding", POINTER(c_uint8)), ("encoding_size", c_size_t)
)
Pause = _struct("pause", _context, _cause)
Instruction = _struct("instruction", _context, _where, ("length", c_uint64))
CursorOptions = _struct("cursor_options", ("kinds branch_flags", c_uint32))
Event = _struct(
    "event",
    ("kind", c_uint32),
    ("branch", POINTER(Branch)),
    ("gap", POINTER(Gap)),
    ("pause", POINTER(Pause)),
    ("instruction", POINTER(Instruction)),
)
Position = _struct(
    "position", ("instruction", c_uint64), ("pid tid", c_int32), ("stream", c_uint64)
)

Frame = _struct(
    "frame", _function, _where, ("source_file", c_char_p), ("line is_inlined", c_uint32)
)
Stack = _struct("stack", *_list("frame", Frame), ("is_whole", c_uint32))
ReportOptions = _struct("report_options", ("inclusive", c_uint64))
FunctionCount = _struct(
    "function_count",
    _function,
    ("instructions calls cycles inclusive_instructions time inclusive_time", c_uint64),
    ("is_inlined", c_uint32),
)
ThreadCount = _struct(
    "thread_count", ("pid tid", c_int32), ("comm", c_char_p), ("instructions", c_uint64)
)
Problem = _struct("problem", _cause, ("gaps", c_uint64))
Report = _struct(
    "report",
    ("instructions branches gaps pauses", c_uint64),
    *_list("function", FunctionCount),
    *_list("thread", ThreadCount),
    *_list("problem", Problem),
)
CallsOptions = _struct("calls_options", ("sort", c_char_p), ("top", c_uint64))
Call = _struct(
    "call",
    _function,
    ("id", c_char_p),
    ("position", POINTER(Position)),
    ("instructions cycles start duration switched_out untraced", c_uint64),
)
Calls = _struct("calls", *_list("call", Call), ("sort", c_char_p), ("whole cut", c_uint64))
Crash = _struct(
    "crash",
    ("kind exception description", c_char_p),
    ("signal pid tid", c_int32),
    ("is_in_doubt", c_uint32),
    _where,
    ("address", POINTER(c_uint64)),
    ("stack", POINTER(Stack)),
    ("position", POINTER(Position)),
)

# The result, and then the arguments. Handles and cursors are plain addresses.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "open_inputs": (c_int, POINTER(c_void_p), POINTER(c_char_p), POINTER(Options)),
    "close": (None, c_void_p),
    "error": (c_char_p, c_void_p),
    "warning": (c_char_p, c_void_p, c_size_t),
    "notice": (c_char_p, c_void_p, c_size_t),
    "is_emulated": (c_int, c_void_p),
    "time_unit": (c_char_p, c_void_p),
    "cursor_open": (c_int, POINTER(c_void_p), c_void_p, POINTER(CursorOptions)),
    "cursor_close": (None, c_void_p),
    "cursor_next": (c_int, c_void_p, _out(Event)),
    "cursor_prev": (c_int, c_void_p, _out(Event)),
    "cursor_seek": (c_int, c_void_p, POINTER(Position)),
    "cursor_seek_time": (c_int, c_void_p, c_uint64),
    "cursor_seek_start": (c_int, c_void_p),
    "cursor_seek_end": (c_int, c_void_p),
    "cursor_position": (c_int, c_void_p, _out(Position)),
    "free": (None, c_void_p),
    "get_frames": (c_int, c_void_p, POINTER(Place), _out(Stack)),
    "get_stack": (c_int, c_void_p, POINTER(Position), _out(Stack)),
    "get_report": (c_int, c_void_p, POINTER(ReportOptions), _out(Report)),
    "get_calls": (c_int, c_void_p, c_char_p, POINTER(CallsOptions), _out(Calls)),
    "get_crash": (c_int, c_void_p, _out(Crash)),
}


def _load() -> ctypes.CDLL:
    """A link beside this file leads to the library that was installed with it."""
    link = Path(__file__).absolute().with_name("libhwtrace.so.1")
    library = ctypes.CDLL(str(link) if link.exists() else link.name)
    for name, (result, *arguments) in PROTOTYPES.items():
        function = getattr(library, "hwtrace_" + name)
        function.restype, function.argtypes = result, arguments
    return library


lib = _load()
