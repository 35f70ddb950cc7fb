"""What the supervisor and the checked pytest processes tell each other, in files that only grow."""

import json
from pathlib import Path
from typing import Any, NamedTuple


class Activity(NamedTuple):
    """What a pytest process is doing from now on."""

    pid: int
    nodeid: str | None = None
    phase: str = ""  # "collect", "setup", "call" or "teardown"
    heap_was_verified: bool = True  # since the previous test


class Incident(NamedTuple):
    number: int
    text: str
    pid: int  # of the pytest process that it happened in or under
    nodeid: str | None
    phase: str
    is_fatal: bool  # to that process


class Log:
    """Lines of JSON. It stays open, as tests replace `open` and change directory."""

    def __init__(self, path: Path) -> None:
        self._writing = path.open("ab", buffering=0)
        self._reading = path.open("rb", buffering=0)
        self._unfinished = b""
        self._entries: list[Any] = []

    def append(self, entry: object) -> None:
        self._writing.write(_ENCODER.encode(entry).encode() + b"\n")

    def entries(self) -> list[Any]:
        *lines, self._unfinished = (self._unfinished + self._reading.readall()).split(b"\n")
        self._entries += (_DECODER.decode(line.decode()) for line in lines)
        return self._entries

    def close(self) -> None:
        self._writing.close()
        self._reading.close()


# A report's user properties can hold anything.
_ENCODER, _DECODER = json.JSONEncoder(default=str, skipkeys=True), json.JSONDecoder()


def was_restarted(folder: str) -> bool:
    incidents = Path(folder, "incidents")
    return incidents.exists() and incidents.stat().st_size > 0


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.reports = Log(folder / "reports")
        self.warnings = Log(folder / "warnings")
        self.starts = Log(folder / "starts")  # when each process began its session
        self.aborted = Log(folder / "aborted")  # tests that ended a worker without a finding
        self.workers = Log(folder / "workers")  # xdist's name for each, and its pid
        self._activities = Log(folder / "activities")
        self._incidents = Log(folder / "incidents")
        self._shown = Log(folder / "shown")

    def close(self) -> None:
        for log in vars(self).values():
            if isinstance(log, Log):
                log.close()

    def seconds_before_restart(self) -> float:
        """From the first session's start to the latest's."""
        starts: list[float] = self.starts.entries()
        return starts[-1] - starts[0] if starts else 0

    def announce(self, activity: Activity) -> None:
        self._activities.append(activity)

    def activities(self) -> dict[int, Activity]:
        return {entry[0]: Activity(*entry) for entry in self._activities.entries()}

    def tests_started_by(self, pid: int) -> set[str]:
        started = (Activity(*entry) for entry in self._activities.entries() if entry[0] == pid)
        return {each.nodeid for each in started if each.nodeid and each.phase == "call"}

    def add_incident(self, text: str, during: Activity, is_fatal: bool) -> Incident:
        """For the supervisor alone."""
        number = len(self._incidents.entries())
        incident = Incident(number, text, during.pid, during.nodeid, during.phase, is_fatal)
        self._incidents.append(incident)
        return incident

    def incidents(self) -> list[Incident]:
        return [Incident(*entry) for entry in self._incidents.entries()]

    def crashes(self, nodeid: str) -> list[Incident]:
        return [each for each in self.incidents() if each.is_fatal and each.nodeid == nodeid]

    def unshown(self) -> list[Incident]:
        """Those that are in no report yet."""
        shown = set(self._shown.entries())
        return [each for each in self.incidents() if each.number not in shown]

    def show(self, incidents: list[Incident]) -> str:
        """Their text, which the caller puts in a report."""
        for incident in incidents:
            self._shown.append(incident.number)
        return "\n\n".join(dict.fromkeys(incident.text for incident in incidents))
