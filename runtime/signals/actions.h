// Keeps our handler for SIGSEGV and SIGBUS installed and unblocked, while the program sees the
// actions and masks that it set. A blocked fault would kill the process with no report.
#pragma once

#include "threads/thread.h"

#include <link.h>
#include <signal.h>
#include <ucontext.h>

// Which of the two signals the program believes that this thread blocks, as a kernel mask.
extern THREAD_LOCAL uint64_t signals_blocked_faults;

void signals_start(void);
// Gives the thread a stack on which its own overflow can be reported.
void signals_begin_thread(struct thread *thread);

// For the fault handler: the program's action, and the end of one that was for a single delivery.
struct sigaction signals_action(int number);
void signals_spend_action(int number);
// For a handler that did not ask for a signal stack: after the return, the instruction faults again
// without one. False if this delivery is on the interrupted stack already.
bool signals_redeliver_on_interrupted_stack(ucontext_t *context);
// True if this is that second delivery.
bool signals_end_redelivery(ucontext_t *context);
// For a signal that was sent while the program blocks it. False if it does not.
bool signals_keep_pending(int number, siginfo_t *info, ucontext_t *context);
// The signal arrives again as the handler returns, so a core shows the interrupted instruction.
void signals_die_on_return(siginfo_t *info, ucontext_t *context);
// Puts the default action in place of each handler for a crash that lies in the module.
void signals_take_back_from(const struct link_map *module);
// As far as the program knows.
bool signals_has_default_action(int number);
