// A first, cheap answer to whose code is responsible for something. Python has the last word on
// whatever passes. Both may take LOCK_STACKS.
#pragma once

#include "stacks/depot.h"

// For a return address. False for libc and other libraries that act for their caller, too.
bool address_may_be_mine(uintptr_t pc);
bool path_may_be_mine(const char *path);
bool module_may_be_mine(struct module_record *module);
// Among those that any recorded stack passes through.
bool any_module_may_be_mine(void);
// Goes by the innermost frame that does not act for its caller.
bool stack_may_be_mine(stack_id stack);
// A library that acts for its caller made this call.
bool stack_starts_in_agent(stack_id stack);
// The dynamic loader made this call itself.
bool stack_is_loaders(stack_id stack);
// For the main thread: main has returned.
bool stack_is_past_main(stack_id stack);
