// Tells the reporter what happened, and does as it answers. Safe in a signal handler; keeps errno.
// One thread reports at a time, from report_begin to the end of report_send.
#pragma once

#include "base/arch.h"

// `call` is the function that the program called, if any. The caller fills in the rest.
NOINLINE struct event *report_begin(enum trigger trigger, const char *call, uintptr_t address);

// Returns only if the program is to go on. The answer is remembered for the same trigger, stack,
// block history and `detail`. `context` is that of a fault, or NULL.
// Returns the index of the counter that the reporter named.
NOINLINE uint32_t report_send(const ucontext_t *context, uint32_t detail);

// The same for a fault whose handler is free to return. True if it must do so at once: a debugger
// then stops at the instruction, and the program stops when that faults again.
NOINLINE bool report_send_fault(ucontext_t *context);

// What has been answered before is asked about once more when it happens again.
void report_forget_answers(void);

// The process is ending with `status`, or by minus that signal. Waits for a report in progress,
// and closes a session that it owns.
void report_finish(int status);
// Once this is set, a finding does not change how the process dies.
extern int report_dying_signal;

// With all locks held.
void report_prepare_fork(void);
// A descendant with a reporter of its own has had a finding.
void report_note_descendant(int status);
// Before an exec. True if the new program must join the session, to give the verdict when it ends.
bool report_hand_over_verdict(void);

// The program's, to run after the report that stops it.
extern void (*report_before_stopping)(void);

// Set while exit() runs, so that stopping the program does not lose its buffered output.
extern bool report_flushes_streams;
