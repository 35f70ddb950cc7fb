"""Tells a compiler's flags from their values, its inputs, and what is meant for the linker."""

# Importing pathlib would be a third of the time that a call may take.
# ruff: noqa: PTH113, PTH123, SIM905

import os

_TAKES_VALUE = frozenset(
    "-o -x -I -L -l -D -U -A -B -F -T -u -z -e -MF -MT -MQ -MJ -include -imacros -isystem -iquote "
    "-idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore -imultilib -include-pch "
    "-Xassembler -Xpreprocessor -Xclang -Xanalyzer -Xlinker --for-linker --for-assembler -mllvm "
    "-target --param --sysroot --output -specs -dumpbase -dumpbase-ext -dumpdir -aux-info -rpath "
    "-wrapper --serialize-diagnostics".split()
)
_HEADERS = (".h", ".hh", ".hp", ".hpp", ".hxx", ".h++", ".H", ".tcc")


def grouped(arguments: list[str]) -> list[list[str]]:
    """Each argument, with its value if that is a word of its own."""
    groups: list[list[str]] = []
    for word in arguments:
        if groups and len(groups[-1]) == 1 and groups[-1][0] in _TAKES_VALUE:
            groups[-1].append(word)
        else:
            groups.append([word])
    return groups


def own_words(arguments: list[str]) -> list[str]:
    """Those that the compiler itself obeys: the -E of `-Xlinker -E` is not."""
    return ["".join(group) if group[0] == "-x" else group[0] for group in grouped(arguments)]


def linker_words(group: list[str]) -> list[str]:
    if group[0].startswith("-Wl,"):
        return group[0].split(",")[1:]
    return group[1:] if group[0] in ("-Xlinker", "--for-linker") else []


def expanded(arguments: list[str]) -> list[str]:
    """With the words of each @FILE in its place. Good enough to read flags from, not to pass on."""
    words = []
    for word in arguments:
        if word[:1] == "@" and os.path.isfile(word[1:]):
            with open(word[1:], errors="replace") as file:
                words += [each.strip("'\"") for each in file.read().split()]
        else:
            words.append(word)
    return words


def is_input(word: str) -> bool:
    return word == "-" or word[:1] != "-" or word[:2] == "-l"


def inputs_of(arguments: list[str]) -> list[str]:
    """The files and libraries. A header, which is compiled and never linked, is given as ""."""
    inputs, language = [], "none"
    for group in grouped(arguments):
        word = group[0]
        if word.startswith("-x"):
            language = group[-1].removeprefix("-x")
        elif is_input(word):
            is_header = word.endswith(_HEADERS) if language == "none" else "header" in language
            inputs.append("" if is_header else word)
        inputs += [each for each in linker_words(group) if each.endswith((".o", ".a"))]
    return inputs
