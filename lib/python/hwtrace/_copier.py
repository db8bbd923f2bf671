"""Copies the library's structures into values, so that no pointer reaches a caller."""

import ctypes
import dataclasses
import functools
import os
from typing import Any

from . import _native, _values
from ._values import Branch, Event, Flag, Function, Gap, Instruction, Pause, Place

MOST_PLACES = 100_000

_VALUE_OF = {
    getattr(_native, name): value
    for name, value in vars(_values).items()
    if dataclasses.is_dataclass(value) and hasattr(_native, name)
}
_flag = functools.cache(Flag)


def string(raw: bytes | None) -> str | None:
    return None if raw is None else os.fsdecode(raw)


class Copier:
    """Each trace has its own, since it knows functions and places by the library's addresses."""

    def __init__(self) -> None:
        self.pointers: dict[Function, Any] = {}
        self._functions: dict[int, Function] = {}
        self._places: dict[bytes, Place] = {}
        self._context_key = b""
        self._context: tuple[int, int, int, int, str | None] = (0, 0, 0, 0, None)

    def copy(self, raw: Any) -> Any:
        """A number, or any structure but an event."""
        if isinstance(raw, int):
            return raw
        if isinstance(raw, _native.Function):
            return self._function(raw)
        if isinstance(raw, _native.Place):
            return self._place(raw)
        return self._members(raw)

    def event(self, event: Any) -> Event:
        """There are millions of these, so their members are spelled out."""
        kind = event.kind
        if kind == _native.EVENT_BRANCH:
            raw = event.branch[0]
            source, target = self._place(getattr(raw, "from")[0]), self._place(raw.to[0])
            return Branch(*self._context_of(raw), source, target, _flag(raw.flags))
        if kind == _native.EVENT_INSTRUCTION:
            raw = event.instruction[0]
            return Instruction(*self._context_of(raw), self._place(raw.where[0]), raw.length)

        raw = event.gap[0] if kind == _native.EVENT_GAP else event.pause[0]
        reason = os.fsdecode(raw.cause), os.fsdecode(raw.description)
        if kind == _native.EVENT_PAUSE:
            return Pause(*self._context_of(raw), *reason)
        encoding = bytes(raw.encoding[: raw.encoding_size])
        return Gap(*self._context_of(raw), self._place(raw.where[0]), *reason, encoding)

    def _members(self, raw: Any) -> Any:
        value = _VALUE_OF[type(raw)]
        return value(*[self._member(raw, name) for name in value.__match_args__])

    def _member(self, raw: Any, name: str) -> Any:
        member = getattr(raw, name)
        if isinstance(member, int):
            return bool(member) if name.startswith("is_") else member
        if member is None or isinstance(member, bytes):
            return string(member)
        count = getattr(raw, name[:-1] + "_count", None)
        if count is None:
            return self.copy(member[0]) if member else None
        return tuple(self.copy(member[i][0]) for i in range(count))

    def _function(self, raw: Any) -> Function:
        function = self._functions.get(ctypes.addressof(raw))
        if function is None:
            function = self._members(raw)
            self.pointers[function] = ctypes.pointer(raw)
            self._functions[ctypes.addressof(raw)] = function
        return function

    def _place(self, raw: Any) -> Place:
        key = bytes(raw)
        place = self._places.get(key)
        if place is None:
            if len(self._places) == MOST_PLACES:
                self._places.clear()
            place = self._places[key] = self._members(raw)
        return place

    def _context_of(self, event: Any) -> tuple[int, int, int, int, str | None]:
        raw = event.context[0]
        key = bytes(raw)
        if key != self._context_key:
            self._context = (raw.time, raw.cpu, raw.pid, raw.tid, string(raw.comm))
            self._context_key = key
        return self._context
