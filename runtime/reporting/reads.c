#include "reporting/reads.h"

#include "base/os.h"
#include "reporting/mailbox.h"
#include "session/session.h"

void reads_serve(const char *session_path)
{
    static const struct event nothing;
    struct session_file *asker = session_open(session_path);
    if (asker) {
        mailbox_ask(&asker->mailbox, &nothing, &(struct answer){0});
        os(munmap, asker, sizeof *asker);
    }
}
