#include "base/hooks.h"

#include "checkers/descriptors/closes.h"
#include "checkers/inserted/loading.h"
#include "checkers/leaks/check.h"
#include "checkers/leaks/roots.h"
#include "checkers/locks/checks.h"
#include "checkers/python/attach.h"
#include "checkers/python/cffi.h"
#include "checkers/python/checkpoint.h"
#include "checkers/python/pools.h"
#include "checkers/shadow/stack.h"
#include "checkers/undefined/monitor.h"
#include "checkers/unmapped/callbacks.h"
#include "checkers/unmapped/regions.h"
#include "heap/backend.h"
#include "heap/patterns.h"
#include "heap/soundness.h"
#include "heap/thread_heap.h"
#include "signals/actions.h"

const struct hooks hooks = {
    .thread_begins = {signals_begin_thread},
    .thread_ends = {stack_clear_thread, roots_note_thread_exit},
    .thread_has_run_destructors = {holder_end},
    .child_begins = {leaks_after_fork, threads_after_fork, holders_after_fork, userfault_recover,
                     monitor_after_fork},
    .child_begins_with_handlers = {descriptors_adopt_process},
    .process_exits = {closes_settle_process, descriptors_report_leaks, patterns_check_at_exit,
                      leaks_check_at_exit, soundness_assert},
    .process_leaves = {closes_settle_before_leaving, patterns_check_before_leaving},

    .module_is_met = {python_notice_module, cffi_notice_module, checkpoint_notice_module},
    .module_is_unloaded = {callbacks_forget_library, regions_note_unloaded},
    .watched_block_is_freed = {inserted_forget_if_link_map, locks_check_free},
    .memory_is_short = {regions_help_out},
    .python_allocates_outside_python = {pools_bypass_if_starting},
    .report_begins = {closes_settle_thread},

    .heap_bytes_per_thread = sizeof(struct thread_heap),
};
