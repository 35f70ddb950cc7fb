"""libFuzzer and UBSan's runtime, which clang leaves out when it is told to leave out ASan's."""

# Importing pathlib would be a third of the time that a call may take.
# ruff: noqa: PTH119, PTH120

import os

_OURS = ("address", "leak", "pointer-compare", "pointer-subtract")
_FUZZING = ("fuzzer", "fuzzer-no-link")


def _sanitizers(flags: list[str]) -> set[str]:
    lists = (word.partition("=")[2] for word in flags if word.startswith("-fsanitize="))
    return {name for each in lists for name in each.split(",")}


def _would_link(clang: list[str], arguments: list[str]) -> list[str]:
    """The linker's command without ASan. clang knows what its flags need, and where that is."""
    import shlex
    import subprocess

    question = [f"-fno-sanitize={','.join(_OURS)}", "-shared-libsan", "-###"]
    answer = subprocess.run([*clang, *arguments, *question], capture_output=True)
    commands = [line for line in os.fsdecode(answer.stderr).splitlines() if line[:2] == ' "']
    return shlex.split(commands[-1]) if commands else []


def _named(words: list[str], name: str) -> list[str]:
    """Some layouts add the processor to the name."""
    stems = (f"libclang_rt.{name}.", f"libclang_rt.{name}-")
    return [word for word in words if os.path.basename(word).startswith(stems)][:1]


def runtimes(
    clang: list[str], arguments: list[str], flags: list[str]
) -> tuple[list[str], list[str]]:
    """What goes before a link's own inputs, and after. `flags` are clang's among `arguments`."""
    asked = _sanitizers(flags).difference(_OURS)
    words = _would_link(clang, arguments) if asked else []
    first, last = [], []
    for archive in _named(words, "fuzzer"):
        first += ["-Wl,--whole-archive", "-Xlinker", archive, "-Wl,--no-whole-archive"]
        last += ["-lc++" if "-lc++" in words else "-lstdc++", "-lm", "-lpthread"]
    for library in _named(words, "ubsan_standalone") if asked.difference(_FUZZING) else ():
        # After libc, so that its sigaction does not come between the runtime and libc's.
        last += ["-lc", "-Xlinker", library, "-Xlinker", f"-rpath={os.path.dirname(library)}"]
    return first, last
