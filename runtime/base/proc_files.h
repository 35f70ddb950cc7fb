// Reads /proc for the thread that has stopped the world. Each is false if it could not read all.
#pragma once

#include "base/common.h"

bool proc_visit_lines(long folder, const char *path, void (*visit)(const char *line));
bool proc_visit_names(long folder, const char *path, void (*visit)(const char *name, void *state),
                      void *state);
