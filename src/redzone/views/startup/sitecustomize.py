"""Loads the probe. This folder is put on the program's PYTHONPATH.

Every Python that the program starts imports this file, so it keeps to syntax that all accept.
"""

import os
import sys

_folder = os.path.dirname(__file__)  # noqa: PTH120 - pathlib is not loaded yet
sys.path[:] = [entry for entry in sys.path if entry != _folder]

if sys.version_info >= (3, 8):  # noqa: UP036 - the program's Python, not ours
    import importlib.machinery
    import importlib.util

    # Loaded under a name of its own: the program's Python need not have redzone installed.
    _spec = importlib.machinery.ModuleSpec("_redzone_probe", None, is_package=True)
    _spec.submodule_search_locations = [_folder + "/../probe"]
    sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    importlib.import_module("_redzone_probe.imports").watch()

# Hand over to the sitecustomize that this one hides. `site` expects ImportError if there is none.
_this = sys.modules.pop(__name__)
__import__(__name__)
