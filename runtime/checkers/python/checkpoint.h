// What the pytest plugin asks of the runtime.
#pragma once

#include "stacks/modules.h"

// While pytest starts, none of the user's code has run, so the heap keeps less history. Reusing
// slots at once also packs what stays, which every later collection and scan has to visit.
void checkpoint_begin_start_up(char *const *environment);
// One that may be the user's ends the start-up.
void checkpoint_notice_module(const struct module_record *module, const struct segments *segments);
