// Finds a module's prepared file, has the reporter make it if need be, and counts the module in
// the run's coverage. The caller holds LOCK_REPORT.
#pragma once

#include "base/symbols.h"
#include "lookup/code.h"
#include "session/session.h"

// False for a module that is too large, unless it is the user's.
bool files_are_made_for(const struct module_record *module, size_t code_bytes);

INLINE enum flavour flavour_for(const struct link_map *module)
{
    if (!options.fill)
        return FLAVOUR_CHECKS;
    return module_has_built_in_checks(module) ? FLAVOUR_WATCHES : FLAVOUR_CHECKS_AND_WATCHES;
}

// A descriptor for the file with `code->key`, or a negative number. Fills `code->prepared`.
long files_open(struct code *code, const struct module_record *module);

// Enters the fate and the numbers of `code` in the run's tally.
void files_tally(struct code *code, const char *path);
