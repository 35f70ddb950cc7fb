"""Fixtures for the tests that drive `redzone` from outside."""

import functools
import os
import signal
import zlib
from collections import defaultdict
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402
from browser import running as running_browsers  # noqa: E402

BACKENDS = ["move", "markers", "mprotect"]
# The tests run redzone as it is shipped, whatever the caller has set, and however make was called.
NOT_INHERITED = ["REDZONE_OPTIONS", "ASAN_OPTIONS", "LSAN_OPTIONS", "LD_PRELOAD"]
NOT_INHERITED += ["NO_COLOR", "FORCE_COLOR", "MAKEFLAGS", "MAKELEVEL"]
# Neither redzone nor gdb may ask a real server for symbols.
NOT_INHERITED += ["DEBUGINFOD_URLS"]
# With this, each pytest that a test starts would compile its plugins again.
NOT_INHERITED += ["PYTHONDONTWRITEBYTECODE"]


def pytest_addoption(parser):
    parser.addoption(
        "--long", action="store_true", help="run every case, and the tests marked `long`"
    )
    parser.addoption(
        "--real-software",
        action="store_true",
        help="also compare real software's behaviour with and without redzone (slow)",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "long: slow, or one more variant; runs only with --long")
    config.addinivalue_line("markers", "sample(count): how many cases `make test` runs, or 'all'")
    for name in NOT_INHERITED:
        os.environ.pop(name, None)
    # The user's own cache is not for the tests' programs.
    os.environ["XDG_CACHE_HOME"] = str(config.rootpath / "build" / "cache")
    # A background job may inherit these ignored, and would pass that on to every program.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_sessionfinish():
    running_browsers.close()


def pytest_ignore_collect(collection_path, config):
    if collection_path.is_relative_to(Path(__file__).with_name("real_software")):
        return not config.getoption("--real-software") or None
    return None


def _samples(items):
    """One case of each test, or as many as it asks for, evenly spread."""
    tests = defaultdict(list)
    for item in items:
        tests[item.parent, item.originalname].append(item)
    for cases in tests.values():
        (count,) = cases[0].get_closest_marker("sample", pytest.mark.sample(1).mark).args
        count = len(cases) if count == "all" else count
        yield from (cases[number * len(cases) // count] for number in range(count))


def pytest_collection_modifyitems(config, items):
    if config.getoption("--long"):
        return
    chosen = [item for item in items if not item.get_closest_marker("long")]
    is_whole_suite = config.args_source == config.ArgsSource.TESTPATHS and not config.option.keyword
    chosen = set(_samples(chosen) if is_whole_suite else chosen)
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = [item for item in items if item in chosen]


@pytest.fixture(scope="session")
def build(request, tmp_path_factory):
    directory = tmp_path_factory.getbasetemp()
    if hasattr(request.config, "workerinput"):  # The workers of pytest-xdist share one cache.
        directory = directory.parent
    return harness.Builder(directory / "programs")


@pytest.fixture(scope="session")
def checking_build(build):
    return build.runtime("checking", "-DCHECKING=ON")


@pytest.fixture
def asserting(checking_build):
    """A prefix that runs the rest of a command on the runtime's checking build."""
    return ("env", f"LD_PRELOAD={checking_build}/libredzone.so")


@pytest.fixture
def native(tmp_path):
    return functools.partial(harness.run_native, cwd=tmp_path)


@pytest.fixture
def checked(tmp_path):
    return functools.partial(harness.run_checked, cwd=tmp_path)


@pytest.fixture(scope="session")
def checked_together(tmp_path_factory):
    return lambda commands, **settings: harness.run_checked_together(
        commands, cwd=tmp_path_factory.mktemp("together"), **settings
    )


@pytest.fixture
def twins(tmp_path):
    return functools.partial(harness.compare_twins, cwd=tmp_path)


@pytest.fixture(scope="module", params=["chromium", *harness.long("firefox")])
def browser(request):
    return request.param


@pytest.fixture(scope="session")
def kernel_lacks(tmp_path_factory):
    @functools.cache
    def probe(backend):
        options, cwd = f"--guard-backend {backend}", tmp_path_factory.getbasetemp()
        return harness.run_checked("true", options=options, cwd=cwd).status == harness.CANNOT_CHECK

    # Every kernel has mprotect, so a redzone that refuses everything cannot skip its way to a pass.
    return lambda backend: backend != "mprotect" and probe(backend)


@pytest.fixture(scope="session")
def backends(kernel_lacks):
    return [each for each in BACKENDS if not kernel_lacks(each)]


@pytest.fixture
def some_backend(request, backends):
    """For a long list of programs, which are shared out among the backends."""
    return backends[zlib.crc32(request.node.name.encode()) % len(backends)]


@pytest.fixture(params=BACKENDS)
def backend(request, kernel_lacks):
    if kernel_lacks(request.param):
        pytest.skip(f"this kernel lacks the {request.param} backend")
    return request.param
