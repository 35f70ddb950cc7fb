"""Whose a Python file is. logs/python_probe.py runs this too, so it can import nothing."""

PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_TEST_RUNNERS = ("/_pytest/", "/pluggy/", "/redzone/pytest_plugin/")


def is_python_library(file: str) -> bool:
    """The standard library's, or pytest's."""
    if file.startswith("<frozen ") or any(runner in file for runner in _TEST_RUNNERS):
        return True
    parts = file.split("/")
    return any(
        parent in ("lib", "lib64")
        and folder.startswith("python3")
        and not folder.removeprefix("python3").strip("0123456789.t")
        and below not in PACKAGE_FOLDERS
        for parent, folder, below in zip(parts[1:], parts[2:], parts[3:], strict=False)
    )
