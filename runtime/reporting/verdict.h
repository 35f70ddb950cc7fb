// Which reporter hears this process, and which status it ends with.
#pragma once

#include "reporting/mailbox.h"

// The caller of these four holds LOCK_REPORT.
struct session_file *reporting_session(void);
// Starts a reporter if none listens. False if that fails.
bool reporter_ask(const struct event *event, struct answer *answer);
_Noreturn void verdict_stop(int status);
_Noreturn void verdict_stop_unreported(void);

// The process is ending with `status`, or by minus that signal. Waits for a report in progress,
// and closes a session that it owns.
void verdict_give(int status);
// Once this is set, a finding does not change how the process dies.
extern int report_dying_signal;

// A descendant with a reporter of its own has had a finding.
void verdict_note_descendant(int status);
// Before an exec. True if the new program must join the session, to give the verdict when it ends.
bool verdict_hand_over(void);

// The program's, to run after the report that stops it.
extern void (*report_before_stopping)(void);
// Runs it, at most once.
void verdict_call_program(void);

// Set while exit() runs, so that stopping the program does not lose its buffered output.
extern bool report_flushes_streams;
