// AFL++ knows a finding only by a signal, and gives a run less time than a report takes.
#pragma once

#include "base/common.h"

// Returns only if it takes the reporter to tell whether the event is a finding.
void afl_end_run_if_certain(const struct event *event);
