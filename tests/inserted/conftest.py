import platform

import pytest


@pytest.fixture(autouse=True)
def _on_x86_64():
    if platform.machine() != "x86_64":
        pytest.skip("checks are inserted only on x86-64")


@pytest.fixture
def code_of():
    """What a run's coverage says of one module."""

    def find(outcome, name):
        (entry,) = (
            each for each in outcome.coverage["code"] if each["module"].endswith(f"/{name}")
        )
        return entry

    return find
