"""Fixed costs: of starting, each child, a report, capturing a stack, and the other commands."""

import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL, PIPE

from timing import REDZONE, WORKLOADS, Command, print_header, print_row, time_in_turns, time_once

from redzone.abi import header

ROOT = Path(__file__).parent.parent
CHILDREN = 300
CHECKED = [REDZONE, "run", "--"]
VALGRIND = ["valgrind", "-q", "--trace-children=yes"]


def milliseconds(commands: dict[str, list[str]], rounds: int) -> dict[str, float]:
    runs = time_in_turns({name: Command(words) for name, words in commands.items()}, rounds)
    return {name: run.seconds * 1000 for name, run in runs.items()}


def start_up() -> None:
    python = [sys.executable, "-c", ""]
    took = milliseconds(
        {"python": python, "ours": [*CHECKED, "true"], "peer": [*VALGRIND, "true"]}, 15
    )
    ours = f"{took['ours']:.0f} ms: {took['ours'] - took['python']:.0f} more than `python -c ''`"
    print_row("`true`, start to end", ours, f"Valgrind: {took['peer']:.0f} ms")


def each_child() -> None:
    def extra(prefix: list[str], child: str, count: int) -> float:
        def loop(times: int) -> list[str]:
            return ["sh", "-c", f"for i in {' x' * times}; do {child}; done"]

        took = milliseconds(
            {"native": loop(count), "many": prefix + loop(count), "none": prefix + loop(0)}, 3
        )
        return (took["many"] - took["none"] - took["native"]) / count

    for child in ("/bin/true", "bash -c :"):
        ours, peer = extra(CHECKED, child, CHILDREN), extra(VALGRIND, child, 3)
        print_row(f"each `{child}` child, extra", f"{ours:.1f} ms", f"Valgrind: {peer:.0f} ms")


def fault_to_report(folder: Path) -> None:
    program = str(folder / "map_route")
    subprocess.run(["gcc", "-g", ROOT / "examples/map_route.c", "-lm", "-o", program], check=True)
    took = milliseconds({"ours": [*CHECKED, program], "peer": [*VALGRIND, program]}, 7)
    print_row(
        "the demo, start to report", f"{took['ours']:.0f} ms", f"Valgrind: {took['peer']:.0f} ms"
    )


def stack_capture(folder: Path) -> None:
    (folder / "abi.h").write_text(header.render())
    runtime, program = ROOT / "runtime", str(folder / "stack_capture")
    sources = [
        each for layer in ("stacks", "lookup", "base") for each in (runtime / layer).rglob("*.c")
    ]
    flags = ["-O2", "-fomit-frame-pointer", "-D_GNU_SOURCE", f"-I{runtime}", f"-I{folder}"]
    flags += ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
    subprocess.run(
        ["gcc", *flags, WORKLOADS / "stack_capture.c", *sources, "-o", program], check=True
    )
    ours, peer = map(float, time_once(Command([program])).stdout.split())
    print_row("a warm 16-frame stack", f"{ours:.0f} ns", f"`_Unwind_Backtrace`: {peer:,.0f} ns")


def other_commands(folder: Path) -> None:
    source, empty, enabled = (str(folder / name) for name in ("empty.c", "empty", "enabled"))
    Path(source).write_text("int main(void) {}")
    for program in (empty, enabled):
        subprocess.run(["gcc", source, "-o", program], check=True)
    build = [source, "-o", str(folder / "built")]
    commands = {
        "`--help`": [REDZONE, "--help"],
        "`cache`": [REDZONE, "cache"],
        "`doctor`": [REDZONE, "doctor"],
        "`cc`, of an empty program": [REDZONE, "cc", *build],
        "`gcc -fsanitize=address`, of the same": ["gcc", "-fsanitize=address", *build],
        "`hunt`, 5 runs of it": [REDZONE, "hunt", "--runs=5", empty],
        "`hunt`, 50 runs": [REDZONE, "hunt", "--runs=50", empty],
        "`enable`": [REDZONE, "enable", enabled],
        "the enabled program": [enabled],
        "`debug`, to the demo's finding": [REDZONE, "debug", str(folder / "map_route")],
    }
    try:
        took = milliseconds(commands, 3)
    finally:
        subprocess.run([REDZONE, "disable", enabled], capture_output=True, check=True)
    print_header("Command", "ms")
    for name, each in took.items():
        print_row(name, f"{each:.0f}")


def with_heap(program: str, blocks: int) -> dict[str, float]:
    dump, words = f"{program}.core", [program, str(blocks)]
    with subprocess.Popen(CHECKED + words, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as live:
        commands = {
            "`leaks PID`": [REDZONE, "leaks", live.stdout.readline().decode().strip()],
            "`run`, to a finding": CHECKED + words,
            "the same with `--dump`": [REDZONE, "run", f"--dump={dump}", *words],
            "`inspect`, of that dump": [REDZONE, "inspect", dump],
        }
        return milliseconds(commands, 3)


def large_heaps(folder: Path) -> None:
    program, sizes = str(folder / "waiting_heap"), (100_000, 1_000_000, 10_000_000)
    subprocess.run(["gcc", "-g", "-w", WORKLOADS / "waiting_heap.c", "-o", program], check=True)
    took = [with_heap(program, blocks) for blocks in sizes]
    print_header("ms, by live blocks", *(f"{blocks:,}" for blocks in sizes))
    for name in took[0]:
        print_row(name, *(f"{each[name]:.0f}" for each in took))


if __name__ == "__main__":
    print_header("Cost", "redzone", "Peer")
    start_up()
    each_child()
    with tempfile.TemporaryDirectory() as directory:
        fault_to_report(Path(directory))
        stack_capture(Path(directory))
        other_commands(Path(directory))
        large_heaps(Path(directory))
