// usage: older_kernel no-move|neither COMMAND...
// Runs COMMAND without userfaultfd, as container profiles do, or without guard markers as well.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "testing.h"

enum { GUARD_INSTALL = 102, NO_SUCH_ADVICE = 9999 };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, action)

int main(int argc, char **argv)
{
    int refused_advice = strcmp(argv[1], "neither") == 0 ? GUARD_INSTALL : NO_SUCH_ADVICE;
    struct sock_filter steps[] = {
        LOAD(nr),
        SKIP_UNLESS(SYS_userfaultfd, 1),
        ANSWER(SECCOMP_RET_ERRNO | EPERM),
        SKIP_UNLESS(SYS_madvise, 3),
        LOAD(args[2]),
        SKIP_UNLESS(refused_advice, 1),
        ANSWER(SECCOMP_RET_ERRNO | EINVAL),
        ANSWER(SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    NEED(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    NEED(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    CHECK(execvp(argv[2], argv + 2) == 0);
}
