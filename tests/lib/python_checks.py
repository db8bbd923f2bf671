"""The checks of python_test.sh. usage: python_checks.py CHECK [ARGUMENT...]"""

import array
import collections
import copy
import ctypes
import dataclasses
import gc
import json
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import header

import hwtrace
from hwtrace import Branch, Flag, Gap, Instruction, Position, Trace, _native


def expect_equal(found, expected):
    if isinstance(found, list):
        for number, (one, other) in enumerate(zip(found, expected, strict=True)):
            assert one == other, f"item {number} is {one}, not {other}"
    else:
        assert found == expected, f"{found} is not {expected}"


def expect_error(kind, text, work, *arguments, **options):
    try:
        work(*arguments, **options)
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"{work} did not raise {kind.__name__}: {text}")


def program(*arguments):
    return subprocess.run(["hwtrace", *arguments], capture_output=True, check=True).stdout


def reported(*flags):
    return json.loads(program("report", "--format", "json", *flags))


def decoded(*flags):
    return list(map(json.loads, program("decode", "--format", "jsonl", *flags).splitlines()))


def open_like(flags):
    """Opens a trace as the program would with these flags, each of which is one word."""
    paths, options = [], {"images": [], "registers": []}
    for flag in flags:
        name, _, value = flag.removeprefix("--").partition("=")
        lists = {"input": paths, "image": options["images"], "reg": options["registers"]}
        if name in lists:
            lists[name].append(value)
        else:
            options[name.replace("-", "_")] = value or True
    return Trace(*paths, **options)


# ---- Against the header ----


def spell(kind):
    """A type of ctypes, in C without `const`."""
    if kind is None:
        return "void"
    if issubclass(kind, ctypes.Structure):
        return "struct hwtrace_" + kind.__name__
    if hasattr(kind, "contents"):
        return spell(kind._type_) + "*"
    plain = {ctypes.c_char_p: "char*", ctypes.c_void_p: "HANDLE*"}
    return plain.get(kind) or f"{'u' * (kind(-1).value > 0)}int{8 * ctypes.sizeof(kind)}_t"


def same_type(expression, spelling):
    """An address may be that of a handle or a cursor, and an answer that of anything."""
    choices = {
        spelling.replace("HANDLE", first, 1).replace("HANDLE", "hwtrace")
        for first in ("hwtrace", "hwtrace_cursor", "void")
    }
    test = "||".join(f"__builtin_types_compatible_p(typeof({expression}), {c})" for c in choices)
    return f'_Static_assert({test}, "{expression}");'


def declarations(folder):
    members, constants = header.read(folder)
    structs = {
        "hwtrace_" + kind.__name__: kind
        for kind in vars(_native).values()
        if isinstance(kind, type) and issubclass(kind, ctypes.Structure)
    }
    expect_equal(set(members) - set(structs), {"hwtrace_visitor"})
    values = {**vars(_native), **Flag.__members__}
    ours = [f"{name} {int(values[name.removeprefix('HWTRACE_')])}" for name in constants]
    checks = []
    for name in filter(structs.get, members):
        checks.append(
            f'_Static_assert(sizeof(struct {name}) == {ctypes.sizeof(structs[name])},"");'
        )
        for member, kind in structs[name]._fields_:
            field = getattr(structs[name], member)
            ours.append(f"{name}.{member} {field.offset} {field.size}")
            checks.append(same_type(f"((struct {name} *)0)->{member}", spell(kind)))
    expect_equal(
        ours, [line for line in header.layout(folder).splitlines() if "visitor" not in line]
    )
    for name, (result, *arguments) in _native.PROTOTYPES.items():
        spelling = f"{spell(result)}({','.join(map(spell, arguments))})"
        checks.append(same_type("hwtrace_" + name, spelling))
    header.run_c(folder, checks, "-Dconst=")


# ---- Against QEMU ----


def ran(folder):
    """Each thread's instructions, with the length in the top byte."""
    return {int(path.name): array.array("Q", path.read_bytes()) for path in Path(folder).iterdir()}


def word_of(instruction):
    return instruction.length << 56 | instruction.where.address


def check_positions(cursor, answers):
    """Every event's position is where QEMU was."""
    counts = collections.Counter()
    for event in cursor:
        if isinstance(event, Instruction):
            expect_equal(word_of(event), answers[event.tid][counts[event.tid]])
            counts[event.tid] += 1
        is_start = isinstance(event, Branch) and event.flags & Flag.TRACE_BEGIN
        number = counts[event.tid] - (not is_start)
        expect_equal(cursor.position(), Position(event.tid, number, event.pid))
    expect_equal(counts, {tid: len(words) for tid, words in answers.items()})


def what_qemu_ran(folder):
    answers, choice = ran(folder), random.Random(1)
    trace = Trace()
    cursor, other = trace.cursor(Instruction, Branch), trace.cursor(Instruction)
    assert len(answers) > 1
    check_positions(cursor, answers)

    events = list(cursor.backwards())[::-1]
    at = 0
    for _ in range(1000):  # a random walk that turns round inside runs and at their edges
        is_forward = choice.random() < 0.7
        for _ in range(min(choice.randrange(8), len(events) - at if is_forward else at)):
            at += 1 if is_forward else -1
            expect_equal(cursor.next() if is_forward else cursor.prev(), events[at - is_forward])

    for _ in range(100):
        tid = choice.choice(sorted(answers))
        number = choice.randrange(len(answers[tid]))
        other.seek(Position(tid, number))
        event = other.next()
        expect_equal((event.tid, word_of(event)), (tid, answers[tid][number]))
        expect_equal((other.prev(), other.position().instruction), (event, number))
        expect_equal(trace.stack(Position(tid, number)).frames[0].where, event.where)
    expect_error(hwtrace.Error, "no instruction", other.seek, Position(tid, len(answers[tid])))

    for event in choice.sample(events, 10):
        cursor.seek_time(event.time)
        expect_equal(cursor.next(), next(e for e in events if e.time >= event.time))
    cursor.seek_end()
    expect_equal((cursor.next(), cursor.prev()), (None, events[-1]))
    cursor.seek_start()
    expect_equal((cursor.prev(), cursor.next()), (None, events[0]))
    calls = [e for e in events if isinstance(e, Branch) and e.flags & Flag.CALL]
    expect_equal(list(trace.cursor(Branch, flags=Flag.CALL)), calls)


def positions_in_a_call(folder, function):
    """A selection changes no position, though a coroutine's call runs in parts."""
    answers = ran(folder)
    call = Trace().calls(function).calls[0]
    cursor, count = Trace(call=call.id).cursor(Instruction, Branch), 0
    for event in cursor:
        position = cursor.position()
        word = answers[position.tid][position.instruction]
        if isinstance(event, Instruction):
            expect_equal(word_of(event), word)
            assert count or position == call.position
            count += 1
        elif event.source.address and not event.flags & Flag.ASYNC:
            expect_equal(event.source.address, word % 2**56)
    expect_equal(count, call.instructions)
    expect_error(hwtrace.Error, "outside the selection", cursor.seek, Position(position.pid, 0))


# ---- Against the program ----


def place_keys(place, prefix=""):
    return {
        prefix.rstrip("_") or "ip": hex(place.address),
        prefix + "sym": place.symbol,
        prefix + "symoff": place.symbol_offset if place.symbol else None,
        prefix + "dso": place.file,
    }


def event_keys(event):
    keys = {"time": event.time, "cpu": None if event.cpu < 0 else event.cpu}
    keys |= {"pid": event.pid, "tid": event.tid}
    if isinstance(event, Branch):
        return keys | place_keys(event.source) | place_keys(event.target, "addr_")
    keys |= {"cause": event.cause, "message": event.description}
    return keys | place_keys(event.where) if isinstance(event, Gap) else keys


def expect_subsets(ours, theirs):
    assert ours or not theirs
    expect_equal(ours, [{key: row[key] for key in ours[i]} for i, row in enumerate(theirs)])


def row_keys(row, inclusive, has_times):
    keys = {"name": row.function.name, "signature": row.function.signature}
    keys |= {"symbol": row.function.symbol, "dso": row.function.file or "[unknown]"}
    keys |= {"instructions": row.instructions, "calls": row.calls, "inlined": row.is_inlined}
    if inclusive:
        keys["inclusive_instructions"] = row.inclusive_instructions
    if has_times:
        keys |= {"time": row.time, "inclusive_time": row.inclusive_time}
    return keys


def check_report(trace, flags, inclusive):
    ours, theirs = trace.report(inclusive=inclusive), reported(*flags, *["--children"] * inclusive)
    for key in "instructions", "branches", "gaps", "pauses":
        expect_equal(getattr(ours, key), theirs[key])
    rows = [row_keys(row, inclusive, "time_resolution" in theirs) for row in ours.functions]
    expect_subsets(rows, theirs["functions"])
    threads = [{"tid": row.tid, "instructions": row.instructions} for row in ours.threads]
    expect_subsets(threads, theirs["threads"])
    problems = [{"cause": p.cause, "gaps": p.gaps, "message": p.description} for p in ours.problems]
    expect_subsets(problems, theirs["problems"])
    if theirs["threads"]:
        expect_equal(trace.crash() is None, theirs["crash"] is None)
    expect_equal(trace.is_emulated, theirs["source"] == "emulated")


def same_report(*flags):
    check_report(open_like(flags), flags, False)


def same_answers(*flags):
    trace = open_like(flags)
    cursor = trace.cursor()
    events = [cursor.next()]
    check_report(trace, flags, True)  # in the middle of the cursor's work
    check_report(trace, flags, False)
    events += cursor
    lines = [line for line in decoded(*flags) if line["type"] in ("branch", "gap", "break")]
    expect_subsets(list(map(event_keys, events)), lines)
    expect_equal(list(cursor.backwards()), events[::-1])


def same_calls(function, *flags):
    trace = open_like(flags)
    for sort in "instructions", "time":
        theirs = reported(*flags, "--function", function, "--sort", sort, "--top=1000")["latency"]
        calls = trace.calls(function, sort=sort)
        keys = "id", "instructions", "duration", "switched_out", "untraced"
        expect_subsets([{key: getattr(c, key) for key in keys} for c in calls], theirs["slowest"])
        expect_equal((calls.whole, calls.cut), (theirs["calls"], theirs["cut_calls"]))
        expect_equal(trace.calls(function, sort=sort, top=2).calls, calls[:2])
        expect_equal(len(calls), calls.whole)
        assert calls.whole > 1


def same_crash(folder, signal_name, kind):
    trace, theirs = Trace(), reported()["crash"]
    crash = trace.crash()
    expect_equal((crash.signal, crash.kind), (getattr(signal, signal_name), kind))
    expect_equal((crash.tid, crash.is_in_doubt), (theirs["tid"] or -1, theirs["inferred"]))
    assert crash.description.encode() in program("report")
    if kind == "killed":
        expect_equal((crash.where, crash.stack, crash.position), (None, None, None))
        return
    address = theirs["target"] or theirs["address"]
    expect_equal(crash.address, address and int(address, 16))
    frames = [hex(frame.where.address) for frame in crash.stack if not frame.is_inlined]
    expect_equal(frames, [frame["ip"] for frame in theirs["stack"]])

    cursor = trace.cursor(Instruction, Branch)
    cursor.seek(crash.position)
    last, after = cursor.next(), cursor.next()
    expect_equal(word_of(last), ran(folder)[crash.tid][crash.position.instruction])
    assert crash.where in (after.source, after.target), after
    assert (last.where == crash.where) == (kind != "fault")


def same_refusal(text, *flags):
    """Neither gives a result, whether asked for counts or for events."""
    for command, ask in ("report", Trace.report), ("decode", lambda t: list(t.cursor())):
        expect_error(subprocess.CalledProcessError, "", program, command, *flags)
        expect_error(hwtrace.Error, text, lambda ask=ask: ask(open_like(flags)))


def merging(*paths):
    trace = Trace(*paths)
    assert any("skipping absent" in warning for warning in trace.warnings), trace.warnings
    assert "merged 2 of 3 inputs" in trace.notices, trace.notices
    expect_equal(trace.report(), trace.report())
    for ask in trace.cursor, lambda: trace.calls("main"), lambda: trace.report(inclusive=True):
        expect_error(hwtrace.Error, "only as counts", ask)


# ---- Against addr2line and the source ----


def lines(addr2line, binary):
    """The binary is not relocated, so its addresses are those of the trace."""
    trace = Trace()
    places = {event.where for event in trace.cursor(Instruction)}
    frames = {p.address: trace.frames(p) for p in places if p.file.endswith("/" + binary)}
    frames = {address: found for address, found in frames.items() if found[0].source_file}
    ours = [
        text
        for address, found in frames.items()
        for text in [f"{address:#018x}"]
        + [part for f in found for part in (f.function.name, f"{f.source_file}:{f.line}")]
    ]
    theirs = subprocess.check_output(
        [addr2line, "-afi", "-e", binary, *map(hex, frames)], text=True
    )
    expect_equal(ours, [line.split(" (discr")[0] for line in theirs.splitlines()])
    assert len(frames) > 100
    assert max(map(len, frames.values())) == 3


def names(stack):
    return " ".join(f.function.name + "*" * f.is_inlined for f in stack)


def stacks():
    """There are more changes to the stack than the library remembers."""
    trace = Trace()
    first, *_, last = sorted(trace.calls("outer"), key=lambda call: call.position.instruction)
    for call in last, first, last, first:
        cursor = trace.cursor(Instruction)
        cursor.seek(call.position)
        positions = [cursor.position() for _ in zip(range(call.instructions), cursor, strict=False)]
        found = [trace.stack(position) for position in positions]
        expect_equal([trace.stack(position) for position in positions[::-1]], found[::-1])
        expect_equal(
            {names(stack).split(" main ")[0] for stack in found if stack.is_whole},
            {"outer", "both* outer", "middle* outer", "inner* middle* outer"}
            | {"leaf inner* middle* outer"},
        )
        theirs = decoded("--call", call.id, "--last=1")[-1]["stack"]
        ours = [hex(frame.where.address) for frame in found[-1] if not frame.is_inlined]
        expect_equal(ours, [frame["ip"] for frame in theirs])


# ---- Misuse ----


def after_close():
    with Trace() as trace:
        cursor, closed = trace.cursor(Branch), trace.cursor()
        event, position, twin = cursor.next(), cursor.position(), copy.copy(trace)
        closed.close()
        closed.close()
        trace.cursor()  # may get the same address
        expect_error(ValueError, "cursor is closed", closed.next)
    for ask in (
        *(
            trace.report,
            trace.crash,
            trace.cursor,
            twin.report,
            cursor.next,
            cursor.prev,
            cursor.position,
        ),
        *(cursor.seek_start, cursor.seek_end, lambda: cursor.seek(position)),
        *(lambda: trace.stack(position), lambda: trace.frames(event.target)),
        *(lambda: trace.calls("main"), lambda: trace.warnings, lambda: trace.time_unit),
    ):
        expect_error(ValueError, "trace is closed", ask)
    cursor.close()
    trace.close()
    expect_equal(event.target.symbol, "_start")
    expect_error(ValueError, "this trace", Trace().frames, event.target)

    cursor = Trace().cursor()
    gc.collect()
    assert cursor.next()
    expect_error(Exception, "pickle", copy.deepcopy, cursor)


def bad_values():
    trace = Trace()
    cursor = trace.cursor(Branch)
    expect_error(hwtrace.Error, "only just after a step", cursor.position)
    place, tid = cursor.next().target, cursor.position().tid
    for kind, text, work, *arguments in (
        (ValueError, "null byte", Trace, "perf.data\0x"),
        (ValueError, "null byte", trace.calls, "main\0"),
        (ValueError, "tid cannot be", cursor.seek, Position(tid + 2**32, 0)),
        (ValueError, "instruction cannot be", trace.stack, Position(tid, -1)),
        (ValueError, "time cannot be", cursor.seek_time, -1),
        (TypeError, "", Trace, None),
        (TypeError, "", trace.stack, Position(None, None)),
        (TypeError, "Position", cursor.seek, None),
        (TypeError, "Place", trace.frames, 0x1000),
        (TypeError, "kinds of event", trace.cursor, int),
        (hwtrace.Error, "no thread", trace.stack, Position(tid + 1, 0)),
        (hwtrace.Error, "no function named 'mian'", trace.calls, "mian"),
    ):
        expect_error(kind, text, work, *arguments)
    expect_error(TypeError, "list", Trace, images="file")
    expect_error(hwtrace.Error, "not a list of threads", Trace, tid=[])
    expect_error(hwtrace.Error, "bits 0x800", trace.cursor, flags=1 << 11)
    expect_error(hwtrace.Error, "for branches", trace.cursor, Gap, flags=Flag.CALL)
    expect_error(hwtrace.Error, "sort takes one of", trace.calls, "main", sort="size")
    expect_equal(trace.frames(dataclasses.replace(place, file_offset=2**64 - 1))[0].line, 0)
    expect_equal(Trace(tid=[tid], time=(0, None)).report().branches, trace.report().branches)


def at_once():
    """Threads that share a cursor get each event once, and any of them may close the trace."""
    trace = Trace()
    total, cursor, counts = len(list(trace.cursor())), trace.cursor(), []

    def count_then_report():
        counts.append(sum(1 for _ in cursor))
        ready.wait()
        expect_error(ValueError, "closed", lambda: [trace.report() for _ in iter(int, 1)])
        counts.append(0)

    ready = threading.Barrier(4)
    threads = [threading.Thread(target=count_then_report) for _ in range(3)]
    for thread in threads:
        thread.start()
    ready.wait()
    trace.close()
    for thread in threads:
        thread.join()
    expect_equal((sum(counts), len(counts)), (total, 6))


def closed_by_a_signal():
    """Its handler runs between the library's return and the copying of the answer."""
    trace = Trace()
    check = trace._handle.check
    signal.signal(signal.SIGUSR1, lambda *_: trace.close())
    trace._handle.check = lambda status: signal.raise_signal(signal.SIGUSR1) or check(status)
    expect_error(RuntimeError, "already in use", trace.report)
    del trace._handle.check
    assert trace.report().instructions


def misuse():
    for check in after_close, bad_values, at_once, closed_by_a_signal:
        check()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
