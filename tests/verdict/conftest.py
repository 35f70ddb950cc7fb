from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def endings(build):
    return build(HERE / "endings.c")


@pytest.fixture(scope="session")
def damage(build):
    return build(HERE / "damage.c")


@pytest.fixture(scope="session")
def family(build):
    return build(HERE / "family.c")
