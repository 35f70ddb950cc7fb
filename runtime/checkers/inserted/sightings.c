#include "checkers/inserted/sightings.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/text.h"
#include "checkers/inserted/patching.h"
#include "checkers/inserted/sites.h"
#include "checkers/inserted/slow_path.h"
#include "reporting/report.h"
#include "session/session.h"
#include "stacks/modules.h"
#include "stacks/unwind.h"

#include <unistd.h>

struct watch_site *watch_sites;
bool site_is_noting[WATCH_SITES];

void sightings_start(void)
{
    if (options.fill && options.inserts_checks)
        watch_sites = session_map(RUN_FILE_SITES, WATCH_SITES * sizeof *watch_sites, true);
    if (!watch_sites)
        options.fill = 0;
#if defined(__x86_64__)
    if (watch_sites)
        slow_path_test = slow_path_test_in_experiment;
#endif
}

#if defined(__x86_64__)

static void find_frame(struct sighting *sighting, const ucontext_t *context)
{
    struct unwinder unwinder = {.frame = arch_registers_of(context), .was_interrupted = true};
    for (size_t depth = 0; depth < ERROR_FRAMES; depth++) {
        struct registers frame = unwinder.frame;
        if (unwind_step(&unwinder) == STEP_NONE || unwinder.was_interrupted)
            return;
        if (!depth)
            sighting->innermost_frame_end = unwinder.frame.sp;
        if (sighting->start < frame.sp - ARCH_RED_ZONE)
            return;
        if (sighting->start < unwinder.frame.sp) {
            sighting->frame_depth = depth;
            sighting->frame_end = unwinder.frame.sp;
            sighting->frame_sp = frame.sp;
            sighting->frame_fp = frame.fp;
            return;
        }
    }
}

static void report_sighting(const struct bad_access *watch, const struct watch_site *site,
                            ucontext_t *context)
{
    static struct sighting sighting;  // LOCK_REPORT covers it
    struct event *event = report_begin(TRIGGER_SIGHTING, NULL, watch->start);
    sighting = (struct sighting){
        .site = site - watch_sites,
        .watched = watch->described->extent,
        .instruction = watch->instruction,
        .start = watch->start,
        .bytes = watch->bytes,
        .flags = context->uc_mcontext.gregs[REG_EFL],
        .thread_pointer = (uintptr_t)__builtin_thread_pointer(),
        .test_name = (uintptr_t)environment_value(environ, "PYTEST_CURRENT_TEST"),
    };
    arch_describe_fault(context, sighting.registers);
    __builtin_memcpy(sighting.vectors, context->uc_mcontext.fpregs->_xmm, sizeof sighting.vectors);
    event->facts.sighting = (uintptr_t)&sighting;
    lock_acquire(LOCK_STACKS);
    find_frame(&sighting, context);
    size_t listed = 0;
    FOR_EACH_CODE(code)  // The value may be passed to any of them.
    {
        if (code->module && module_at(code->start))
            sighting.modules[listed++ % COUNT_OF(sighting.modules)] = code->start;
    }
    lock_release(LOCK_STACKS);
    // What was harmless once may not be the next time, though the stack is the same.
    report_send(context, hash_combine(site->key, __builtin_clz(site->sightings | 1)));
}

void sighting_handle(struct bad_access *watch, ucontext_t *context)
{
    struct watch_site *site = site_of_stub((uintptr_t)watch->described - STUB_ACCESS_AT, false);
    if (!site || locks_are_held())  // The runtime has called libc.
        return;
    bool was_suspect = site->state == SITE_STATE_SUSPECT;
    if (watch->bytes)
        report_sighting(watch, site, context);
    bool is_noting = site->state == SITE_STATE_SUSPECT;
    bool is_load = watch->described->extent <= WATCHED_LOW_HALF;
    // The rest of what this very call is given may show that it is data, and save a run.
    if (!is_load && is_noting && !was_suspect)
        watch->shown.resumes_at -= JUMP_BYTES;
    if (!is_load || is_noting == site_is_noting[site - watch_sites])
        return;
    uint64_t mask = os_block_signals();
    lock_acquire(LOCK_REPORT);
    site_is_noting[site - watch_sites] = is_noting;
    patching_set_noting(watch->shown.resumes_at - 1, is_noting);
    lock_release(LOCK_REPORT);
    os_restore_signals(mask);
}

#else

void sighting_handle(struct bad_access *watch, ucontext_t *context)
{
    (void)watch, (void)context;
}

#endif
