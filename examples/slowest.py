"""Who made the slowest calls of a function? usage: slowest.py RECORDING FUNCTION"""

import sys

import hwtrace

with hwtrace.Trace(sys.argv[1], strict=True) as trace:
    for call in trace.calls(sys.argv[2], sort="instructions", top=3):
        print(f"{call.instructions:,} instructions in call {call.id}")
        print(*(f"    {frame}" for frame in trace.stack(call.position)), sep="\n")
