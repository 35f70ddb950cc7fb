// Recognises the monitor's two functions by their code, where gcc's -static-libubsan has put them
// in an executable that was then stripped.
#pragma once

#include "base/symbols.h"

// `file` maps the executable as it is on disk: inserted checks may have changed it in memory.
void stripped_ubsan_search(const Elf64_Ehdr *file);
// NULL unless the search has found it.
const Elf64_Sym *stripped_ubsan_symbol(const char *name);
