// Starts a reporter for a process that has none: one that was not started by `redzone run`, or
// that has outlived it.
#pragma once

#include "base/common.h"

enum attendance { ATTEND_WHOLE_RUN, ATTEND_LATE_FINDINGS };

// Fills `path` (PATH_MAX bytes) with the reporter's session file. This process will own it.
// Not reentrant. Exits if the reporter finds fault with REDZONE_OPTIONS.
bool own_reporter_start(char *const *environment, enum attendance attendance, char *path);

// Where the program wants reports to go, or 0 for its stderr.
extern int own_reporter_text_fd;
