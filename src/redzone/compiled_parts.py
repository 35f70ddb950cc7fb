"""Where the build put the runtime."""

# The compiler wrappers import this, and pathlib would be a third of their time.
# ruff: noqa: PTH118

import os

import redzone

# An editable installation has two folders: the checkout's, and one for what was compiled.
_CANDIDATES = [os.path.join(folder, "lib") for folder in redzone.__path__]
LIBRARIES = next(filter(os.path.isdir, _CANDIDATES), _CANDIDATES[0])
