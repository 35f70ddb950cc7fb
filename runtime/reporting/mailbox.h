// One conversation with the reporter. It needs no descriptor, no new process and no right to trace,
// so it works in a process that has dropped its privileges or changed its root.
#pragma once

#include "base/common.h"

struct answer {
    enum verdict verdict;
    uint32_t repeat_counter;
    int exit_status;
    bool is_finding;  // one that a debugger should stop for
};

// False if no reporter listens, or it died before it answered. May change errno.
bool mailbox_ask(struct mailbox *mailbox, const struct event *event, struct answer *answer);
