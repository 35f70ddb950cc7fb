// Starts a reporter that is nobody's child. The runtime and the launcher of an enabled program both
// do. Nothing here allocates, and nothing is reentrant.
#pragma once

#include "base/common.h"

enum { REPORTER_WORDS = 32 };

struct reporter_command {
    const char *arguments[REPORTER_WORDS], *environment[REPORTER_WORDS];
    size_t argument_count, variable_count;
    int text_fd;  // its stderr, unless this is 0
};

void reporter_add_argument(struct reporter_command *command, const char *argument);
// Copies the variable `name`, if it is set.
void reporter_add_variable(struct reporter_command *command, char *const *environment,
                           const char *name);
// Copies the variables that hold options, or say how to show a report.
void reporter_add_preferences(struct reporter_command *command, char *const *environment);
// `packed` is the arguments and then the environment: strings, with an empty one after each list.
void reporter_unpack(struct reporter_command *command, const char *packed);

// Runs it as `_attend MODE PID DETAIL`, and waits for what it prints. That is "" if it cannot
// start.
void reporter_start(struct reporter_command *command, const char *mode, const char *detail,
                    char *answer, size_t room);
