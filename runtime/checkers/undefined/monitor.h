// UBSan's runtime, which is the compiler's, shows each of its reports to a monitor. This is one.
#pragma once

#include "base/symbols.h"

// Only UBSan's runtime defines it, be that a library or a part of the executable.
#define MONITOR_QUESTION "__ubsan_get_current_report_data"

// In the place of __ubsan_on_report.
void monitor_hear_report(void);
void monitor_after_fork(void);
