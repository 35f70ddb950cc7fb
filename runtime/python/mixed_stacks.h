// Pairs a native stack with the Python frames that it runs. The reporter interleaves the two.
#pragma once

#include "stacks/depot.h"
#include "stacks/unwind.h"

// `native` is the stack of `caller`. It is also the result where no Python is running.
stack_id mixed_stack_capture(struct recent_stacks *recent, struct caller caller, stack_id native,
                             enum stack_length length);

// The event's native frames were found from `innermost` on. The caller holds LOCK_STACKS.
void mixed_stack_into_event(struct event *event, struct unwinder innermost);
