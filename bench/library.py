"""Times the Python module, in seconds of CPU, on a large recording of one busy thread.

usage: PYTHONPATH=build/lib/python python3 bench/library.py RECORDING
"""

import collections
import contextlib
import itertools
import sys
import time
from collections.abc import Iterable, Iterator

import hwtrace

EVENTS = 500_000


@contextlib.contextmanager
def timing(what: str) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{time.process_time() - start:7.3f} s  {what}", flush=True)


def consume(events: Iterable[hwtrace.Event]) -> None:
    collections.deque(itertools.islice(events, EVENTS), maxlen=0)


with hwtrace.Trace(sys.argv[1]) as trace:
    with timing("report()"):
        report = trace.report()
    thread, function = report.threads[0], report.functions[0].function
    with timing(f"calls({function.name!r}, top=10)"):
        trace.calls(function.name, top=10)
    with timing("a cursor over all the trace, for its system calls"):
        consume(trace.cursor(hwtrace.Branch, flags=hwtrace.Flag.SYSCALL))
    with timing(f"{EVENTS:,} branches"):
        consume(trace.cursor(hwtrace.Branch))

    cursor = trace.cursor(hwtrace.Instruction)
    with timing(f"{EVENTS:,} instructions, backwards from the end"):
        cursor.seek_end()
        consume(cursor.backwards())
    last = hwtrace.Position(thread.tid, thread.instructions - 1)
    with timing("the first seek"):
        cursor.seek(last)
    with timing("100 more, all over the trace"):
        for percent in range(100):
            cursor.seek(hwtrace.Position(thread.tid, thread.instructions * percent // 100))
    with timing("the stack at the last instruction"):
        trace.stack(last)
    print(f"of {report.instructions:,} instructions and {report.branches:,} branches")
