"""The verdict never depends on the cache."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import REDZONE, facts

from redzone.inserted import cache

SOURCE = Path(__file__).with_name("programs") / "accesses.c"


@pytest.fixture
def finds(build, checked):
    program = build(SOURCE)

    def run(**env):
        outcome = checked(program, "read_past_end", env=env)
        assert facts(outcome.only_finding()) == ("heap-buffer-overflow", 13, 13)
        assert not any(each["left_alone"] for each in outcome.coverage["code"])

    return run


def identities(folder):
    return {path.name: path.stat().st_ino for path in folder.iterdir()}


def test_cold_runs_at_once_then_a_warm_one_then_clearing(finds, native, tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: finds(XDG_CACHE_HOME=tmp_path), range(3)))
    folder = tmp_path / "redzone"
    assert folder.stat().st_mode & 0o077 == 0
    before = identities(folder)
    assert len(before) == 2  # the program and libc
    finds(XDG_CACHE_HOME=tmp_path)
    assert identities(folder) == before

    env = {"XDG_CACHE_HOME": tmp_path}
    assert f"{folder}: 2 modules" in native(REDZONE, "cache", env=env).stdout
    assert f"{folder}: 0 modules" in native(REDZONE, "cache", "--clear", env=env).stdout
    assert identities(folder) == {}


@pytest.mark.long
def test_damaged_or_foreign_entry_is_made_again(finds, tmp_path):
    finds(XDG_CACHE_HOME=tmp_path)
    own, libc = sorted((tmp_path / "redzone").iterdir(), key=lambda path: path.stat().st_size)
    sound = own.read_bytes()
    damages = [
        lambda: own.write_bytes(sound[:5000] + b"\xcc" * 64 + sound[5064:]),
        lambda: own.write_bytes(sound[:-1]),
        lambda: own.write_bytes(b""),
        lambda: shutil.copy(libc, own),
        lambda: own.chmod(0o666),
        *([lambda: os.chown(own, 12345, -1)] if os.geteuid() == 0 else []),
    ]
    for damage in damages:
        damage()
        finds(XDG_CACHE_HOME=tmp_path)
        status = own.stat()
        assert (own.read_bytes(), status.st_mode & 0o077, status.st_uid) == (sound, 0, os.geteuid())


@pytest.mark.long
def test_run_needs_no_home(finds, tmp_path):
    (tmp_path / "file").touch()
    finds(XDG_CACHE_HOME="", HOME=tmp_path / "file")


def test_cache_stays_within_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SIZE_LIMIT", 3000)
    for key in range(1, 6):
        cache.store(tmp_path, key, bytes(1000))
        os.utime(cache.file_in(tmp_path, key), (100 if key == 1 else key, 0))
    assert set(tmp_path.iterdir()) == {cache.file_in(tmp_path, key) for key in (1, 4, 5)}


def test_a_full_cache_is_seldom_listed_for_small_modules(tmp_path, monkeypatch):
    listings, entries = [], cache.entries
    monkeypatch.setattr(cache, "entries", lambda place: listings.append(place) or entries(place))
    monkeypatch.setattr(cache, "SIZE_LIMIT", 1000 * 100)
    cache.store(tmp_path, 0, bytes(cache.SIZE_LIMIT))
    for number in range(200):
        cache.store(tmp_path, cache.digest(bytearray(b"%d" % number)), bytes(50))
    assert len(listings) < 30
    assert not cache.file_in(tmp_path, 0).exists()
