"""`pytest --redzone`. Every pytest run imports this file, so it imports the rest on demand.

Before any conftest is loaded, pytest becomes the supervisor of a checked copy of itself. That copy
runs the tests in the ordinary way. When a finding ends it, the next copy takes up from there.

This file must load under any pytest and pluggy, so it uses only what the oldest of them have.
"""

from __future__ import annotations

import os
from collections.abc import Generator

import pytest

JOURNAL_VARIABLE = "REDZONE_PYTEST_JOURNAL"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("redzone").addoption(
        "--redzone",
        action="store_true",
        help="check native code for memory errors, with the options in [tool.redzone]",
    )


# Outermost, so that it comes before capture and coverage start.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, None]:
    options = early_config.known_args_namespace
    if options.redzone and not options.help and not options.version:
        if JOURNAL_VARIABLE not in os.environ:
            from redzone.pytest_plugin.supervisor import supervise

            raise SystemExit(supervise(early_config))
        from redzone.pytest_plugin.checkpoints import end_start_up
        from redzone.pytest_plugin.journal import was_restarted

        if was_restarted(os.environ[JOURNAL_VARIABLE]):
            options.cov_append = True  # or pytest-cov would erase what the earlier tests covered
        end_start_up()
    yield


def pytest_configure(config: pytest.Config) -> None:
    if not config.option.redzone or config.option.help:
        return
    if JOURNAL_VARIABLE not in os.environ:
        raise pytest.UsageError("--redzone works only on the command line or in addopts")
    from redzone.pytest_plugin.checked import join_run

    join_run(config, os.environ[JOURNAL_VARIABLE])
