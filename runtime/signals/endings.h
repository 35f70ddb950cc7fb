// Death by a signal. A crash is reported and the heap is verified, and then the signal takes its
// course. Everything here runs in a signal handler, on a context that has been shown.
#pragma once

#include "base/arch.h"

// Whether we stand in for this signal's default action.
bool endings_catch(int number);
// Whether it says that the program has crashed, rather than that it is to stop.
bool endings_is_crash(int number);

// Stands in for the default action. The handler must then return.
void endings_take_default(siginfo_t *info, ucontext_t *context);
// The same, for a crash that has been reported.
void endings_die(siginfo_t *info, ucontext_t *context);
// True once that has been called on this thread. Its context then stays as shown, for a core.
bool endings_have_come(void);

// Calls a handler of the program's, for a signal that is not one of ours.
void endings_call_handler(void (*handler)(int, siginfo_t *, void *), siginfo_t *info,
                          ucontext_t *context);
// The program is exiting. If that is from its handler for a crash, reports the crash.
void endings_report_handled_crash(void);
// A fault that the program's handler turns into another signal has been reported.
void endings_note_reported(void);

// A signal would have ended every thread at once, so none may exit or exec while another dies.
void endings_wait_if_dying(void);

// On the ways out that skip exit().
void endings_check_before_leaving(const char *call);
