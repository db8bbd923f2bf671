"""Owns one of the library's handles and its cursors, and lets one call at a time use them."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from ._copier import Copier
from ._native import lib
from ._values import Error

T = TypeVar("T")


class Handle:
    """All its methods but `use` and `close` must be called through `use`."""

    def __init__(self, paths: Any, options: Any) -> None:
        self.pointer = ctypes.c_void_p()
        self.copier = Copier()
        self._lock = threading.RLock()
        self._is_busy = False
        self._cursors: dict[object, ctypes.c_void_p] = {}

        # The garbage collector may run on any thread and in mid-call, so it only lists cursors.
        self.abandoned: list[object] = []

        # At exit a daemon thread may still be in the library.
        self._finalizer: Any = weakref.finalize(self, lib.hwtrace_close, self.pointer)
        self._finalizer.atexit = False
        try:
            self.check(lib.hwtrace_open_inputs(self.pointer, paths, options))
        except Error:
            self.close()
            raise

    def use(self, work: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            if not self._finalizer.alive:
                raise ValueError("the trace is closed")
            if self._is_busy:  # a signal handler or a finalizer has interrupted a call
                raise RuntimeError("the trace is already in use on this thread")
            try:
                self._is_busy = True
                return work(*arguments)
            finally:
                self._is_busy = False

    def close(self, cursor: object = None) -> None:
        """That cursor, or else everything. Closing twice does no harm."""
        with self._lock:
            if not self._finalizer.alive:
                return
            if cursor is None:
                self.use(self._finalizer)
            else:
                self.use(self._close_cursor, cursor)

    def check(self, status: int) -> int:
        if status < 0:
            raise Error(os.fsdecode(lib.hwtrace_error(self.pointer)))
        return status

    def get(self, function: Any, *arguments: Any) -> Any:
        """Calls one of hwtrace_get_*(), and copies its answer."""
        answer = function.argtypes[-1]._type_()
        try:
            self.check(function(self.pointer, *arguments, answer))
            return self.copier.copy(answer[0]) if answer else None
        finally:
            lib.hwtrace_free(answer)

    def messages(self, function: Any) -> list[str]:
        found: list[str] = []
        while (message := function(self.pointer, len(found))) is not None:
            found.append(os.fsdecode(message))
        return found

    def open_cursor(self, options: Any) -> object:
        """Returns a key for it. The library may reuse a closed cursor's address, but not that."""
        while self.abandoned:
            self._close_cursor(self.abandoned.pop())
        key, pointer = object(), ctypes.c_void_p()
        self.check(lib.hwtrace_cursor_open(pointer, self.pointer, options))
        self._cursors[key] = pointer
        return key

    def call_cursor(self, function: Any, key: object, *arguments: Any) -> int:
        pointer = self._cursors.get(key)
        if pointer is None:
            raise ValueError("the cursor is closed")
        return self.check(function(pointer, *arguments))

    def _close_cursor(self, key: object) -> None:
        lib.hwtrace_cursor_close(self._cursors.pop(key, None))
