// Makes the interpreter free the objects that it would otherwise keep for reuse.
#pragma once

// Before the interpreter has started.
void free_lists_bypass(void);
