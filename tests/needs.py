"""A test that needs an absent tool skips by name for a user, and fails in CI."""

import os
import shutil

import pytest


def require(name, present):
    if present:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is missing: .ci/run must install it")
    pytest.skip(f"needs {name}")


def require_tool(name):
    """Return the tool's path."""
    path = shutil.which(name)
    require(name, path is not None)
    return path
