// UBSan's runtime, which is the compiler's, shows each of its reports to a monitor. This is one.
#pragma once

// In the place of __ubsan_on_report.
void monitor_hear_report(void);
void monitor_after_fork(void);
