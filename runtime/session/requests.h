// A signal by which `redzone leaks` or `redzone inspect` asks something of a running process.
#pragma once

#include "base/arch.h"

struct outside_request {
    char session_path[64];        // the asker's own session file
    bool is_only_for_reads;       // else for a leak scan
    struct waiting_call waiting;  // what the asker saw the thread do, before it sent the signal
};

bool signal_is_request(const siginfo_t *info);
struct outside_request request_in(const siginfo_t *info);
