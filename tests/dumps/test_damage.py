"""Seeded properties: whatever has happened to a dump, the reader answers or says why it cannot."""

import ctypes
import hashlib
import io
import os
import random
import shutil
import sys
import time

import pytest

from redzone.abi import handles, process, python, session, shadow
from redzone.abi.process import RECORD_VERSION, SIGNPOST_MAGIC, Signpost
from redzone.errors import RedzoneError
from redzone.inspection import answers, opening, questions
from redzone.reports.text import print_finding
from redzone.symbols.symbolizer import Symbolizer


@pytest.fixture
def dump(sample, tmp_path):
    return shutil.copy(sample[0], tmp_path / "dump")


@pytest.fixture
def ask(sample, dump, monkeypatch):
    """Asks all that `inspect` can, and returns the text or the refusal."""
    opened = {}
    real_open = Symbolizer._open

    def open_once(self, *key):  # Reading the same symbols again would take most of the time.
        return opened.get(key) or opened.setdefault(key, real_open(self, *key))

    monkeypatch.setattr(Symbolizer, "_open", open_once)

    def run():
        text, began = io.StringIO(), time.process_time()
        try:
            with opening.dump(dump) as (subject, _):
                if finding := questions.finding_of(subject):
                    print_finding(finding, text)
                    answers.finding_to_json(finding)
                facts = questions.facts_at(subject, int(sample[1].stdout.split()[2], 16))
                answers.print_block(facts, text)
                answers.print_memory(facts, text)
                answers.facts_to_json(facts)
        except RedzoneError as error:
            return f"refused: {error}"
        finally:
            assert time.process_time() - began < 3
        assert "failed to explain" not in text.getvalue()
        return text.getvalue()

    return run


def places_read(ask, monkeypatch):
    """Damage anywhere else would go unseen."""
    places, real_read = set(), os.pread
    with monkeypatch.context() as patch:

        def noting_read(descriptor, size, offset):
            places.add((offset, min(size, 2048)))
            return real_read(descriptor, size, offset)

        patch.setattr(os, "pread", noting_read)
        assert "a freed 100-byte block" in ask()
    return sorted(places)


@pytest.mark.long
def test_scribbled_records_give_an_answer_or_a_refusal(dump, ask, monkeypatch):
    places, original, results = places_read(ask, monkeypatch), dump.read_bytes(), set()
    with dump.open("r+b", buffering=0) as file:
        for seed in range(int(os.environ.get("REDZONE_DAMAGE_SEEDS", 400))):
            chance = random.Random(seed)
            hits = []
            for offset, size in chance.sample(places, chance.choice([1, 2, 8])):
                at, length = offset + chance.randrange(size), chance.choice([1, 8, 64])
                junk = chance.choice([chance.randbytes(length), b"\xff" * length, bytes(length)])
                os.pwrite(file.fileno(), junk, at)
                hits.append((at, length))
            results.add(ask().startswith("refused"))
            for at, length in hits:
                os.pwrite(file.fileno(), original[at : at + length], at)
    assert results == {True, False}


def test_every_truncation_is_refused(dump, ask):
    size = dump.stat().st_size
    for length in sorted({*random.Random(1).sample(range(size), 50), *range(4, 130)}, reverse=True):
        os.truncate(dump, length)
        assert "is truncated" in ask()


def test_random_files_are_refused(dump, ask):
    start = dump.read_bytes()[:64]
    for seed in range(200):
        chance = random.Random(seed)
        dump.write_bytes(start[: chance.randrange(65)] + chance.randbytes(chance.randrange(9000)))
        assert ask().startswith("refused")


def test_a_scribbled_heap_is_called_damaged(sample, dump, ask):
    with opening.dump(dump) as (subject, _):
        span = bytes(subject.target.heap._span(int(sample[1].stdout.split()[2], 16)))
    dump.write_bytes(dump.read_bytes().replace(span, b"A" * len(span)))
    assert "refused: redzone's record of the heap at" in ask()


def test_another_version_is_named(dump, ask):
    data = bytearray(dump.read_bytes())
    at = data.rindex(SIGNPOST_MAGIC.to_bytes(8, sys.byteorder))
    Signpost.from_buffer(data, at).version = RECORD_VERSION + 1
    dump.write_bytes(data)
    assert f"format version {RECORD_VERSION + 1}" in ask()


def test_the_version_changes_with_the_records():
    """If this fails, put the new pair here. Raise RECORD_VERSION if a field that is read moved."""
    named = {**vars(process), **vars(python), **vars(shadow), **vars(handles)}
    records = [
        kind
        for kind in (session.Event, *named.values())
        if isinstance(kind, type)
        and issubclass(kind, ctypes.Structure)
        and kind.__base__ is ctypes.Structure
    ]
    layout = sorted(
        (
            kind.__name__,
            [(getattr(kind, name).offset, ctypes.sizeof(of)) for name, of in kind._fields_],
        )
        for kind in records
    )
    assert (RECORD_VERSION, hashlib.sha256(repr(layout).encode()).hexdigest()[:8]) == (
        1,
        "a5c2774b",
    )
