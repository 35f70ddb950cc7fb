import functools

import pytest
from harness import long
from needs import require_tool


@pytest.fixture(scope="module", params=["gcc", *long("clang")])
def compiler(request):
    require_tool(request.param)
    return request.param


@pytest.fixture
def rebuild(build):
    """Like `build`, through the wrapper."""
    return functools.partial(build, checks=True)


@pytest.fixture
def found(native, checked):
    """The correct twin, started directly, is silent. Returns the other twin's only finding."""

    def run(*command, options="", **settings):
        correct = native(*command, "--fixed", **settings)
        assert (correct.status, correct.stdout, correct.stderr) == (0, "done\n", "")
        return checked(*command, options=options, **settings).only_finding()

    return run
