"""`redzone-cc` and `redzone-c++`. A build calls them for every file, so they import very little."""

# Importing pathlib would be a third of the time that a call may take.
# ruff: noqa: PTH113, PTH116, PTH118, PTH119

import os

from redzone import inherited
from redzone.compiled_parts import LIBRARIES, require_no_colon
from redzone.compiler.command_line import with_checks
from redzone.errors import CommandNotFoundError, NotExecutableError, RedzoneError, UsageError

_VARIABLES = {"cc": "REDZONE_CC", "c++": "REDZONE_CXX"}


def _compiler(language: str) -> list[str]:
    """It may have a launcher and flags: "ccache gcc -pipe"."""
    chosen = os.environ.get(_VARIABLES[language], "").strip() or language
    return [chosen] if os.path.isfile(chosen) else chosen.split()


def _executable(compiler: list[str]) -> str:
    """`cc` is a link to gcc or to clang."""
    name = next(word for word in reversed(compiler) if word[0] != "-" or word is compiler[0])
    paths = (os.path.join(folder, name) for folder in os.get_exec_path())
    return next((os.path.realpath(path) for path in paths if os.path.isfile(path)), name)


def _is_clang(compiler: list[str], executable: str) -> bool:
    names = [os.path.basename(word) for word in (*compiler, executable) if word[0] != "-"]
    if any("clang" in name for name in names):
        return True
    if any("gcc" in name or "g++" in name for name in names):
        return False
    import subprocess

    # Somebody else's wrapper, such as afl-cc or mpicc.
    question = [*compiler, "-dM", "-E", "-xc", os.devnull]
    return b"__clang__" in subprocess.run(question, capture_output=True).stdout


def _identity_for_ccache(compiler: list[str], executable: str) -> str | None:
    if "CCACHE_DISABLE" not in os.environ:  # which ccache sets for the compiler that it runs
        return None
    import hashlib

    status = os.stat(executable)
    facts = (compiler, executable, status.st_size, status.st_mtime_ns)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def compile_with_checks(language: str, arguments: list[str]) -> int:
    """Becomes the compiler. Returns only if that fails."""
    compiler = _compiler(language)
    hint = f"{_VARIABLES[language]} names the compiler to use"
    try:
        if any(os.path.basename(word).startswith("redzone") for word in compiler):
            raise UsageError("the wrapper cannot be its own compiler", hint)
        require_no_colon(LIBRARIES, "a program's run path")
        environment = inherited.environment()
        # The compiler may need it already when it is asked where its files are.
        if library_path := environment.get(b"LD_LIBRARY_PATH"):
            os.environb[b"LD_LIBRARY_PATH"] = library_path
        executable = _executable(compiler)
        is_clang = _is_clang(compiler, executable)
        identity = _identity_for_ccache(compiler, executable)
        command = with_checks(compiler, arguments, is_clang=is_clang, identity=identity)
        inherited.restore_signals()
        os.execvpe(command[0], command, environment)
    except RedzoneError as error:
        return error.show()
    except OSError as error:
        failure = (
            CommandNotFoundError if isinstance(error, FileNotFoundError) else NotExecutableError
        )
        return failure(f"cannot run {compiler[0]}: {error.strerror}", hint).show()
