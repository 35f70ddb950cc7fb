"""The processes whose heaps have not had their last verification."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from redzone.abi.session import Member, SessionFile
from redzone.errors import RedzoneError
from redzone.results import Unverified
from redzone.session.process_status import words_in

_PATIENCE_SECONDS = 5.0
_KILLED = "it was killed outright, as by SIGKILL, or left by a bare system call"
_SILENT = "it is still running, and did not answer"


def _members(content: SessionFile) -> Iterator[Member]:
    return (each for each in content.roster[: content.members_enrolled] if each.pid)


def _is_running(pid: int) -> bool:
    return bool(words_in(pid, "cmdline"))


def any_is_running(content: SessionFile) -> bool:
    return any(_is_running(each.pid) for each in _members(content))


def verify_running(content: SessionFile, session_name: str) -> None:
    """The reporter must be listening meanwhile."""
    asked = [(each, pid) for each in _members(content) if (pid := _ask(each, session_name))]
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for member, pid in asked:
        while member.pid == pid and not member.has_answered and _is_running(pid):
            if time.monotonic() > deadline:
                return
            time.sleep(0.002)


def _ask(member: Member, session_name: str) -> int | None:
    pid: int = member.pid
    if not _is_running(pid):
        return None
    from redzone.session.asking import ask_to_verify

    member.is_being_asked = True
    try:
        with contextlib.suppress(OSError, RedzoneError):
            # The number may be from another PID namespace, or belong to a stranger by now.
            maps = Path(f"/proc/{pid}/maps").read_bytes()
            if os.fsencode(session_name) in maps and member.pid == pid:
                ask_to_verify(pid)
                return pid
    finally:
        member.is_being_asked = False
    return None


def unverified_in(content: SessionFile) -> tuple[Unverified, ...]:
    return tuple(
        Unverified(os.fsdecode(each.name), pid, _SILENT if _is_running(pid) else _KILLED)
        for each in _members(content)
        if not each.has_answered and (pid := each.pid)
    )
