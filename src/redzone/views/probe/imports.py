"""Notices which toolkit the program imports. Runs at start-up, so it loads next to nothing."""

from __future__ import annotations

import importlib
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

FOLDER_VARIABLE = "REDZONE_VIEWS_FOLDER"
PROBE_LOADED = "python"
DRIVERS = {"PySide6.QtWidgets": "qt", "PyQt6.QtWidgets": "qt", "tkinter": "tk"}
OTHER_TOOLKITS = {
    "PyQt5": "PyQt5",
    "PySide2": "PySide2",
    "PySide6.QtQml": "Qt Quick",
    "PyQt6.QtQml": "Qt Quick",
    "gi": "GTK",
    "wx": "wxPython",
    "kivy": "Kivy",
    "pygame": "pygame",
    "pyglet": "pyglet",
    "dearpygui": "Dear PyGui",
}

# Read now: the program may clear its environment.
folder = os.environ.get(FOLDER_VARIABLE, "")
_startup_path = list(sys.path)


def _leave_note(name: str) -> None:
    """Tell redzone what was seen, for its message should no window turn up."""
    try:
        os.mkdir(f"{folder}/{name}")  # noqa: PTH102
    except OSError:  # Already noted, or redzone has ended.
        return


class _ToolkitFinder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in DRIVERS and name not in OTHER_TOOLKITS:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        specs = (
            each.find_spec(name, path, target) for each in others if hasattr(each, "find_spec")
        )
        spec = next(filter(None, specs), None)
        if spec is not None and name in DRIVERS:
            spec.loader = _AttachingLoader(spec)  # type: ignore[assignment]
        elif spec is not None:
            _leave_note(name)
        return spec


class _AttachingLoader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _leave_note(self._spec.name)
        _import_driver(DRIVERS[self._spec.name]).attach(module)


def _import_driver(name: str) -> ModuleType:
    """A program may have its own `select.py`: neither side must get the other's."""
    own_folders = [entry or "." for entry in sys.path if entry not in _startup_path]
    loaded = set(sys.modules)
    sys.path[:0] = _startup_path
    try:
        return importlib.import_module(f".{name}", __package__)
    finally:
        del sys.path[: len(_startup_path)]
        for new in set(sys.modules) - loaded:
            if any(os.access(f"{entry}/{new}.py", os.F_OK) for entry in own_folders):
                del sys.modules[new]


def watch() -> None:
    if folder:
        _leave_note(PROBE_LOADED)
        sys.meta_path.insert(0, _ToolkitFinder())
