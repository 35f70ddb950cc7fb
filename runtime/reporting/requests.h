// A signal by which `redzone leaks`, `redzone inspect` or a reporter asks something of a running
// process.
#pragma once

#include "base/arch.h"

struct outside_request {
    char session_path[64];        // the asker's own session file
    uint32_t only;                // ONLY_READS, ONLY_VERIFY or ONLY_TELLS; 0 for a leak scan
    uint32_t number;              // a descriptor or a status
    struct waiting_call waiting;  // what the asker saw the thread do, before it sent the signal
};

bool signal_is_request(const siginfo_t *info);
struct outside_request request_in(const siginfo_t *info);
// For `redzone inspect`, where it has no right to trace. Returns when the asker has finished.
void request_serve_reads(const char *session_path);
