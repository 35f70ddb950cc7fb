#pragma once

#include "base/common.h"

// All that can be said of a finding when no reporter can start.
void raw_facts_print(const struct event *event);
