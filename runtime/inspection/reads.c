#include "inspection/reads.h"

#include "base/os.h"
#include "base/text.h"
#include "leaks/interruptions.h"
#include "session/mailbox.h"
#include "session/session.h"

bool reads_serve_if_asked(const siginfo_t *info, ucontext_t *context)
{
    static const struct event nothing;
    uint64_t value = (uintptr_t)info->si_value.sival_ptr;
    if (info->si_code != SI_QUEUE || round_down(value, ONLY_READS) != (SCAN_REQUEST | ONLY_READS))
        return false;
    int saved_errno = errno;
    os_block_signals();  // until the handler returns
    char path[64];
    struct text text = TEXT_IN(path);
    text_add(&text, "/proc/");
    text_add_number(&text, info->si_pid, 10);
    text_add(&text, "/fd/");
    text_add_number(&text, value % ONLY_READS, 10);
    struct session_file *asker = session_open(path);
    if (asker) {
        mailbox_ask(&asker->mailbox, &nothing, &(struct answer){0});
        os(munmap, asker, sizeof *asker);
    }
    const long *arguments = (const long *)(&info->si_value + 1);
    interruption_make_good(context,
                           (struct waiting_call){info->si_errno - 1, {arguments[0], arguments[1]}});
    errno = saved_errno;
    return true;
}
