#include "reporting/stop.h"

#include "base/os.h"

#include <sys/mman.h>

static struct signpost signpost = {
    .magic = SIGNPOST_MAGIC,
    .own_address = (uintptr_t)&signpost,
    .version = RECORD_VERSION,
    .root = (uintptr_t)&root,
};
extern EXPORT struct signpost redzone_signpost __attribute__((alias("signpost")));

static struct event finding;

void stop_keep_finding(const struct event *event)
{
    if (event)
        finding = *event;
    store_release(&signpost.finding, event ? (uintptr_t)&finding : 0);
}

// gdb has a breakpoint here. A process that it has left, or a fork child, has none, and so never
// gets a SIGTRAP that would kill it.
EXPORT NOINLINE void redzone_stopped_for_finding(bool *stop_later)
{
    __asm__ volatile("" : : "r"(stop_later) : "memory");
}

// gdb calls this to have a pending request delivered, and keeps the registers in view of the scan.
EXPORT NOINLINE void redzone_take_requests(uintptr_t first_register, ...)
{
    __asm__ volatile("" : : "r"(first_register) : "memory");
}

bool stop_in_debugger(bool can_wait)
{
    bool stop_later = false;
    redzone_stopped_for_finding(can_wait ? &stop_later : NULL);
    return stop_later;
}

void stop_when_handler_returns(ucontext_t *context)
{
    uint64_t trap = 1UL << (SIGTRAP - 1);
    os(rt_sigprocmask, SIG_BLOCK, &trap, 0, KERNEL_SIGSET_BYTES);
    *(uint64_t *)&context->uc_sigmask &= ~trap;
    os(tgkill, os_getpid(), os_gettid(), SIGTRAP);
}

void stop_prepare_kernel_core(void)
{
    uintptr_t address =
        finding.trigger == TRIGGER_POISON ? finding.facts.first_poisoned : finding.address;
    if (!root.shadow_offset || address >= root.shadowed_end)
        return;
    uintptr_t shadow = root.shadow_offset + address / SHADOW_GRANULE;
    uintptr_t first = larger(shadow - MB, root.shadow_offset);
    os(madvise, round_down(first, root.page_bytes), 2 * MB, MADV_DODUMP);
}
