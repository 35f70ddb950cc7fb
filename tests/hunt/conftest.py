import functools

import pytest
from hunting import run_hunt


@pytest.fixture
def hunt(tmp_path):
    return functools.partial(run_hunt, cwd=tmp_path)
