// Runs redzone/logs/python_probe.py in the program's interpreter, and lends it three functions.
#pragma once

// Before the first stack is recorded.
void python_probe_adjust_options(void);

// Before the interpreter starts. Only writes memory, so it is safe inside malloc.
void python_probe_prepare(void);
