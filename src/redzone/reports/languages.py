"""Tells source files from others, and gives their languages by Pygments' names."""

from pathlib import PurePath

from redzone.source_files import read_lines

_LANGUAGES = {
    "c": ".c",
    "cpp": ".h .cc .cp .cpp .cxx .c++ .cppm .hh .hpp .hxx .h++ .inc .inl .ipp .tcc .tpp .txx .def"
    " .cu .cuh .y .yy .l .ll .i .m .mm",
    "python": ".py",
    "cython": ".pyx .pxd .pxi",
    "rust": ".rs",
    "go": ".go",
    "zig": ".zig",
    "d": ".d",
    "fortran": ".f90 .f95 .f03 .f08",
    "fortranfixed": ".f .for",
    "gas": ".s .asm",
}
_LANGUAGE_OF = {suffix: name for name, each in _LANGUAGES.items() for suffix in each.split()}


def language_of(file: str) -> str | None:
    path = PurePath(file)
    if path.suffix:
        return _LANGUAGE_OF.get(path.suffix.lower())
    first = "".join(read_lines(file, 1, 1))
    if first.startswith("#!") and "python" in first:
        return "python"
    return "cpp" if "-*- C++ -*-" in first else None
