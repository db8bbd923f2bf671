"""Checks a caller's values on their way into C, where ctypes would cut them short in silence."""

import ctypes
import operator
import os
from collections.abc import Iterable
from typing import Any

from . import _native
from ._values import Position

Text = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Ids = int | str | Iterable[int]
Times = str | tuple[int | None, int | None]


def text(value: Text) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise ValueError(f"{value!r} has a null byte")
    return encoded


def texts(values: Iterable[Text]) -> Any:
    """An array with NULL after the last."""
    if isinstance(values, str | bytes):
        raise TypeError(f"expected a list, not the one string {values!r}")
    items = [text(value) for value in values]
    return (ctypes.c_char_p * (len(items) + 1))(*items)


def number(name: str, value: int, kind: Any = ctypes.c_uint64) -> int:
    if kind(operator.index(value)).value != value:
        raise ValueError(f"{name} cannot be {value}")
    return value


def struct(kind: Any, **members: Any) -> Any:
    """A member that is None stays zero."""
    kinds = dict(kind._fields_)
    made = kind(ctypes.sizeof(kind))
    for name, value in members.items():
        if value is None:
            continue
        if kinds[name] is ctypes.c_char_p:
            setattr(made, name, text(value))
        elif hasattr(kinds[name], "contents"):
            setattr(made, name, value)
        else:
            setattr(made, name, number(name, value, kinds[name]))
    return made


def position(value: Position) -> Any:
    if not isinstance(value, Position):
        raise TypeError(f"expected a Position, not {type(value).__name__}")
    return struct(
        _native.Position,
        instruction=operator.index(value.instruction),
        pid=value.pid,
        tid=operator.index(value.tid),
        stream=value.stream,
    )


def id_list(ids: Ids | None) -> str | None:
    if ids is None or isinstance(ids, str):
        return ids
    if isinstance(ids, bytes):
        raise TypeError(f"expected numbers or a str, not {ids!r}")
    numbers: Iterable[Any] = ids if isinstance(ids, Iterable) else [ids]
    return ",".join(str(operator.index(one)) for one in numbers)


def time_range(times: Times | None) -> str | None:
    if times is None or isinstance(times, str):
        return times
    start, end = (
        "" if time is None else "{}.{:09}".format(*divmod(number("time", time), 10**9))
        for time in times
    )
    return f"{start},{end}"
