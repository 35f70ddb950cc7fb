"""The build calls `python -m redzone.abi DIRECTORY` to generate the runtime's C there."""

import sys
from pathlib import Path

from redzone.abi import header, interceptors, libc_table, newer_functions

directory = Path(sys.argv[1])
(directory / "abi.h").write_text(header.render())
(directory / "libc_interceptors.c").write_text(interceptors.render(libc_table.FUNCTIONS))
(directory / "newer_functions.ld").write_text(newer_functions.render())
