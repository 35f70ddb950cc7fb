"""`link_stub.py READELF LIBRARY PATTERN OUTPUT` writes the assembly of a library's stub.

`redzone cc` links against stubs, because the compiler's glibc may be older than the one that the
libraries were built with. A stub needs no other library. It defines the names that match PATTERN,
and has the library's weak references, so that a program exports its answers to them.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

_SECTIONS = {"OBJECT": ".bss", "TLS": '.section .tbss, "awT", %nobits'}


def _lines(table: str, pattern: str) -> Iterator[str]:
    symbols = re.findall(r"^ *\d+: \w+ +(\w+) (\w+) +(\w+) +\w+ +(\w+) (\w+)$", table, re.MULTILINE)
    for size, kind, binding, section, name in symbols:
        if section == "UND" and binding == "WEAK":
            yield f".data; .weak {name}; .quad {name}"
        elif section in ("UND", "ABS") or not re.fullmatch(pattern, name):
            continue
        elif kind in _SECTIONS:
            yield f"{_SECTIONS[kind]}; .balign 8; .globl {name}; .type {name}, %object"
            yield f".size {name}, {size}; {name}: .zero {size}"
        else:
            yield f".text; .globl {name}; .type {name}, %function; {name}: nop"
    yield '.section .note.GNU-stack, "", %progbits'


readelf, library, pattern, output = sys.argv[1:]
table = subprocess.check_output([readelf, "--dyn-syms", "--wide", library], text=True)
Path(output).write_text("".join(f"{line}\n" for line in _lines(table, pattern)))
