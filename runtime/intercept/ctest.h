// CTest does not tell a test its name, and a test may go on to execute anything. So what CTest
// starts gets a variable that says how it was started, from which the reporter finds the name.
#pragma once

#include "base/common.h"

// Before anything is hidden from the environment.
void ctest_start(void);

// This process's own, to follow ADDED_VARIABLE's letters where a child gets a new environment.
const char *ctest_mark(void);

// Both are safe in a vfork child. In any other program there is nothing to add, and no room needed.
size_t ctest_room_in_words(char *const *environment);
char *const *ctest_marked(char *const *environment, char *const *arguments, char **room);
