// The program gives up rights, as servers do, before its bug.
#include <grp.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "scenario.h"

enum { NOBODY = 65534 };

SCENARIO(drop_privileges)
{
    NEED(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    churn(1000);
    overrun();
}

SCENARIO(change_root)
{
    mkdir("empty", 0700);
    NEED(chroot("empty") == 0 || (unshare(CLONE_NEWUSER) == 0 && chroot("empty") == 0));
    CHECK(chdir("/") == 0);
    churn(1000);
    overrun();
}

SCENARIO(forbid_new_descriptors)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    churn(1000);
    overrun();
}
