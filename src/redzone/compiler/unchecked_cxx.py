"""Finds C++ without built-in checks among a link's inputs, and marks the result as having some.

Such code grows containers without saying so. Once it is linked, nothing tells it from the rest.
"""

# Importing pathlib would be a third of the time that a call may take.
# ruff: noqa: PTH113, PTH118, PTH119, PTH120, PTH123, SIM905

import mmap
import os

from redzone.compiled_parts import LIBRARIES
from redzone.compiler.words import expanded, grouped, is_input, linker_words

# What a partial link leaves in its result, for the final one to find.
_MARK = "__redzone_has_unchecked_cxx"
_STANDARD = frozenset(
    "c m dl rt pthread util resolv atomic gcc gcc_s gcc_eh asan stdc++ stdc++fs stdc++exp supc++ "
    "c++ c++abi".split()
)
_CXX_SOURCES = (".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".ii")
_ONLY_ARCHIVES = {"-Bstatic": True, "-static": True, "-dn": True, "-Bdynamic": False, "-dy": False}
_ARCHIVE, _THIN_ARCHIVE, _MEMBER_HEADER_BYTES = b"!<arch>\n", b"!<thin>\n", 60
_OBJECTS = (b"\x7fELF", b"BC\xc0\xde")
_ET_DYN = 3


def _is_unchecked_object(data: mmap.mmap, start: int, end: int) -> bool:
    def mentions(text: str) -> bool:
        return data.find(text.encode(), start, end) >= 0

    magic = data[start : start + 4]
    if magic not in _OBJECTS or (magic == _OBJECTS[0] and data[start + 16] == _ET_DYN):
        return False
    if mentions(_MARK):
        return True
    # gcc adds the checks to -flto code later, and lists no call of operator new until then.
    if mentions(".gnu.lto_"):
        has_checks = mentions("-fsanitize=address") and not mentions("-fno-sanitize=address")
        return mentions("\0_Z") and not has_checks
    # Nothing grows a container without operator new. libFuzzer may have containers all its own.
    return mentions("_Znwm") and not mentions("__asan_init") and not mentions("St8__Fuzzer")


def _has_unchecked_member(path: str, data: mmap.mmap) -> bool:
    is_thin, at = data[:8] == _THIN_ARCHIVE, len(_ARCHIVE)
    while at + _MEMBER_HEADER_BYTES <= len(data):
        name, start = data[at : at + 16].rstrip(), at + _MEMBER_HEADER_BYTES
        end = start + max(int(data[at + 48 : at + 58]), 0)
        if is_thin and name == b"//":  # The members are files, whose names are all here.
            members = os.fsdecode(data[start:end]).split("/\n")
            return any(
                _has_unchecked(os.path.join(os.path.dirname(path), each), True) for each in members
            )
        if _is_unchecked_object(data, start, end):
            return True
        at = end + end % 2
    return False


def _has_unchecked(path: str, is_member: bool = False) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            if data[:8] in (_ARCHIVE, _THIN_ARCHIVE) and not is_member:
                return _has_unchecked_member(path, data)
            return _is_unchecked_object(data, 0, len(data))
    except (OSError, ValueError, IndexError):  # The linker has better words for a bad file.
        return False


def _compilers_folders(compiler: list[str]) -> list[str]:
    import subprocess

    answer = subprocess.run([*compiler, "-print-search-dirs"], stdout=subprocess.PIPE)
    listed = os.fsdecode(answer.stdout).strip().rpartition(": =")[2]
    return [*listed.split(":"), *os.environ.get("LIBRARY_PATH", "").split(":"), "/usr/local/lib"]


def _library_in(folders: list[str], name: str, only_archives: bool) -> str | None:
    files = [f"lib{name}.a"] if only_archives else [f"lib{name}.so", f"lib{name}.a"]
    files = [name[1:]] if name[:1] == ":" else files
    paths = (os.path.join(folder, file) for folder in folders for file in files)
    return next(filter(os.path.isfile, paths), None)


def _linked_files(compiler: list[str], arguments: list[str]) -> list[str]:
    words = []
    for group in grouped(arguments):
        is_linkers = is_input(group[0]) or group[0].startswith("-L")
        words += [group] if is_linkers else []
        words += [[each] for each in expanded(linker_words(group))]
    # The linker, too, takes the value of -l and -L from either word.
    joined = ["".join(group) for group in grouped([word for group in words for word in group])]
    folders = [word[2:] for word in joined if word.startswith("-L")]
    files, only_archives, defaults = [], False, None
    for word in joined:
        only_archives = _ONLY_ARCHIVES.get(word, only_archives)
        if word[:1] != "-":
            files.append(word)
        elif word[:2] == "-l" and word[2:] not in _STANDARD:
            if not (path := _library_in(folders, word[2:], only_archives)):
                defaults = defaults or _compilers_folders(compiler)
                path = _library_in(defaults, word[2:], only_archives)
            files += [path] if path else []
    return files


def marking_flags(compiler: list[str], arguments: list[str], flags: list[str]) -> list[str]:
    """For a link. `flags` are the compiler's own among the `arguments`."""
    exempts = not {"-fno-sanitize=address", "-fno-sanitize=all"}.isdisjoint(flags)
    for file in _linked_files(compiler, arguments):
        if (exempts and file.endswith(_CXX_SOURCES)) or _has_unchecked(file):
            if "-r" in flags:
                return ["-u", _MARK]
            # Every linker keeps a run path, as does strip. checkers/shadow/containers.c reads it.
            name = os.path.basename(file).replace(":", "_").replace("$", "_")
            return ["-Xlinker", "-rpath", "-Xlinker", f"{LIBRARIES}/unchecked-c++/{name}"]
    return []
