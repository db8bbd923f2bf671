"""Reads recordings of Arm CoreSight and Intel PT trace, through libhwtrace.

    with hwtrace.Trace("perf.data") as trace:
        for row in trace.report().functions[:10]:
            print(row.instructions, row.function.name)

The names are those of hwtrace.h, which describes each member.
"""

from ._trace import Cursor, Trace
from ._values import (
    Branch,
    Call,
    Calls,
    Crash,
    Error,
    Event,
    Flag,
    Frame,
    Function,
    FunctionCount,
    Gap,
    Instruction,
    Pause,
    Place,
    Position,
    Problem,
    Report,
    Stack,
    ThreadCount,
)

__all__ = [
    "Branch",
    "Call",
    "Calls",
    "Crash",
    "Cursor",
    "Error",
    "Event",
    "Flag",
    "Frame",
    "Function",
    "FunctionCount",
    "Gap",
    "Instruction",
    "Pause",
    "Place",
    "Position",
    "Problem",
    "Report",
    "Stack",
    "ThreadCount",
    "Trace",
]
