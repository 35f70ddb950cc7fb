// Gives each module its inserted checks as it loads, and takes them out when they would show.
#pragma once

#include "lookup/code.h"

// Turns `options.inserts_checks` off where they cannot work.
void inserted_start(void);

// For the modules that have been loaded since the last call.
void inserted_notice_modules(void);
// The loader frees that as it unloads a module.
void inserted_forget_if_link_map(const char *call, uintptr_t link_map, size_t bytes);

// The program is about to read or change code in this range, and must find its own.
void inserted_give_back(uintptr_t start, size_t bytes);
// The same, when it sets their protection itself.
void inserted_leave_pages(uintptr_t start, size_t bytes);

// For a debugger, which has stopped every other thread.
void inserted_suspend(void);
void inserted_resume(void);
