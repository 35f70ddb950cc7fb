import pytest


def pytest_itemcollected(item):
    """These tests are quick."""
    item.add_marker(pytest.mark.sample("all"))
