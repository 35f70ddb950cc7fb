// A Python interpreter in the checked process.
#pragma once

// Before main, and after the constructors of the libraries that the program is linked with.
void python_start(void);
