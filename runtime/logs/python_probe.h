// Runs redzone/logs/python_probe.py in the program's interpreter, and lends it two functions.
#pragma once

// Before the interpreter starts. Only writes memory, so it is safe inside malloc.
void python_probe_prepare(void);
