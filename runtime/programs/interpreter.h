// The Python that redzone was installed for, and what it needs in order to start.
#pragma once

#define LIBRARY_PATH "LD_LIBRARY_PATH"

// The file that all of a script's #! line names: pip does not quote a path with spaces, and the
// kernel cuts a long one short. NULL if the line is anything else.
char *interpreter_of(const char *script);

// The inherited library path may lead to the very zlib or libffi under test. So `*spare`, the end
// of `environment`, gets no more of it than `python` needs. If that is NULL, it gets all.
void interpreter_add_library_path(char *python, char **environment, char **spare);
