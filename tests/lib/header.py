"""Prints each member's offset and size, and each constant, as a compiler sees FOLDER/hwtrace.h."""

import re
import subprocess
import sys
from pathlib import Path


def read(folder):
    """The names of each structure's members, and those of the constants."""
    text = re.sub(r"/\*.*?\*/", "", Path(folder, "hwtrace.h").read_text(), flags=re.S)
    members = {
        name: re.findall(r"(\w+)[,;]", re.sub(r"\(\*(\w+)\)\(.*\)", r"\1", body))
        for name, body in re.findall(r"^struct (\w+) \{(.*?)\};", text, flags=re.S | re.M)
    }
    return members, re.findall(r"(HWTRACE_\w+) =", text)


def run_c(folder, statements, *flags):
    """Compiles them as the body of main(), and gives what that prints."""
    body = "\n".join(statements)
    Path("probe.c").write_text(f"#include <hwtrace.h>\n#include <stdio.h>\nint main() {{{body}}}")
    subprocess.run(["cc", "-I", folder, *flags, "probe.c", "-o", "probe"], check=True)
    return subprocess.check_output("./probe", text=True)


def layout(folder):
    members, constants = read(folder)
    statements = [f'printf("{name} %d\\n", {name});' for name in constants]
    statements += [
        f'printf("{struct}.{name} %zu %zu\\n", offsetof(struct {struct}, {name}),'
        f" sizeof(((struct {struct} *)0)->{name}));"
        for struct, names in members.items()
        for name in names
    ]
    return run_c(folder, statements)


if __name__ == "__main__":
    print(layout(sys.argv[1]), end="")
