#include "reporting/requests.h"

#include "base/os.h"
#include "base/text.h"
#include "reporting/mailbox.h"
#include "session/session.h"

bool signal_is_request(const siginfo_t *info)
{
    return info->si_code == SI_QUEUE &&
           (uintptr_t)info->si_value.sival_ptr >> 32 == SCAN_REQUEST >> 32;
}

struct outside_request request_in(const siginfo_t *info)
{
    uint64_t value = (uintptr_t)info->si_value.sival_ptr;
    const long *arguments = (const long *)(&info->si_value + 1);
    struct outside_request request = {
        .only = value & (ONLY_READS | ONLY_VERIFY | ONLY_TELLS),
        .number = value % ONLY_TELLS,
        .waiting = {info->si_errno - 1, {arguments[0], arguments[1]}},
    };
    text_format(&TEXT_IN(request.session_path), "/proc/%d/fd/%d", info->si_pid, request.number);
    return request;
}

void request_serve_reads(const char *session_path)
{
    static const struct event nothing;
    struct session_file *asker = session_open(session_path);
    if (asker) {
        mailbox_ask(&asker->mailbox, &nothing, &(struct answer){0});
        os(munmap, asker, sizeof *asker);
    }
}
