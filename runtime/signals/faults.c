#include "signals/faults.h"

#include "base/os.h"
#include "base/process.h"
#include "base/real.h"
#include "checkers/inserted/contexts.h"
#include "checkers/inserted/exactness.h"
#include "checkers/inserted/loading.h"
#include "checkers/inserted/sightings.h"
#include "checkers/leaks/check.h"
#include "checkers/unmapped/regions.h"
#include "heap/backend.h"
#include "heap/heap.h"
#include "heap/patterns.h"
#include "pausing/interruptions.h"
#include "pausing/world.h"
#include "reporting/report.h"
#include "reporting/requests.h"
#include "reporting/verdict.h"
#include "session/roster.h"
#include "session/session.h"
#include "signals/actions.h"
#include "signals/endings.h"

#include <errno.h>

extern const struct load_fixup __start_redzone_fixups[], __stop_redzone_fixups[];

struct fault {
    siginfo_t *info;
    ucontext_t *context;
    uintptr_t pc;
};

// The fault that the program's handler is dealing with. A long jump can leave it stale.
static THREAD_LOCAL struct fault passed_on;

THREAD_LOCAL uintptr_t faults_excused_start, faults_excused_bytes;

// The instruction that goes on after an inserted check's finding, and may then meet a guard page.
static THREAD_LOCAL struct bad_access reported;

static bool is_excused(uintptr_t address, uintptr_t pc)
{
    return address - faults_excused_start < faults_excused_bytes && in_libc(pc);
}

static bool resume_safe_load(const siginfo_t *info, ucontext_t *context)
{
    uintptr_t pc = arch_pc(context);
    if (!in_runtime(pc))
        return false;
    for (const struct load_fixup *fixup = __start_redzone_fixups; fixup < __stop_redzone_fixups;
         fixup++) {
        if ((uintptr_t)&fixup->load + fixup->load == pc) {
            arch_resume_load(context, (uintptr_t)&fixup->resume + fixup->resume,
                             context_sealed_word(info));
            return true;
        }
    }
    return false;
}

static void begin_report(struct fault fault)
{
    struct event *event = report_begin(TRIGGER_FAULT, NULL, (uintptr_t)fault.info->si_addr);
    event->signal = fault.info->si_signo;
    event->signal_code = fault.info->si_code;
    event->circumstances |= process_is_fork_child ? CIRCUMSTANCE_FORK_CHILD : 0;
    event->access = arch_describe_fault(fault.context, event->registers);
    static struct region released;  // LOCK_REPORT covers it
    if (event->signal == SIGSEGV && event->signal_code == SEGV_MAPERR &&
        regions_find_released(event->address, &released))
        event->facts.region = (uintptr_t)&released;
}

static bool send_fault(ucontext_t *context)
{
    bool is_postponed = report_send_fault(context);
    if (is_postponed)
        inserted_suspend();
    return is_postponed;
}

// True if the handler must return for a debugger. Otherwise the crash is to take its native course.
static bool report_crash(struct fault fault)
{
    begin_report(fault);
    return send_fault(fault.context);
}

// The handler must then return.
static void report_and_die(struct fault fault)
{
    if (!report_crash(fault))
        endings_die(fault.info, fault.context);
}

static bool is_made_of(uint8_t pattern, uint64_t pointer)
{
    return !((pointer ^ repeated(pattern)) >> PATTERN_OFFSET_BITS);
}

static bool follows_a_pattern(struct fault fault)
{
    uint64_t registers[32] = {0};
    arch_describe_fault(fault.context, registers);
    if (fault.info->si_code != SI_KERNEL && !((uintptr_t)fault.info->si_addr >> ADDRESS_BITS))
        return false;
    for (size_t i = 0; i < COUNT_OF(registers); i++) {
        // A built-in check has divided the pointer by 8 to find its shadow.
        uint64_t pointer = registers[i] >> 61 ? registers[i] : registers[i] * SHADOW_GRANULE;
        // Compilers multiply by these to divide by 3.
        if (registers[i] == repeated(NEW_BYTE) + 1 || registers[i] == repeated(FREED_BYTE) + 1)
            continue;
        if (is_made_of(new_pattern.byte, pointer) || is_made_of(FREED_BYTE, pointer) ||
            is_made_of(REDZONE_BYTE, pointer))
            return true;
    }
    return false;
}

static bool handle_heap_fault(struct fault fault)
{
    uintptr_t address = (uintptr_t)fault.info->si_addr;
    struct slot slot = slot_at(address);
    if (!slot.span ||
        (slot.span->kind == SPAN_KIND_LIGHT && slot.block->state != BLOCK_STATE_UNUSED))
        return false;
    uint8_t state = load_acquire(&slot.block->state);
    if ((state == BLOCK_STATE_LIVE || state == BLOCK_STATE_CHANGING) &&
        address - slot.address < slot.span->data_bytes) {
        // The program has protected its own block, or dropped its pages and expects zeros.
        return fault.info->si_signo == SIGBUS && slot.span->kind == SPAN_KIND_GUARDED &&
               userfault_refill(round_down(address, root.page_bytes), root.page_bytes);
    }
    bool is_reported =
        fault.pc == reported.instruction && address - reported.start < reported.bytes;
    if (!is_reported && !is_excused(address, fault.pc)) {
        begin_report(fault);
        if (send_fault(fault.context))
            return true;
    }
    if (address == fault.pc || !heap_open_scratch_page(address))
        report_and_die(fault);
    return true;
}

void faults_report_handled_crash(const void *stack_address)
{
    if (passed_on.context && (uintptr_t)passed_on.context - (uintptr_t)stack_address < MB &&
        arch_registers_of(passed_on.context).pc == passed_on.pc) {
        begin_report(passed_on);
        report_send(passed_on.context, 0);
        passed_on.context = NULL;
        endings_note_reported();
    }
}

static bool answer_if_asked(const siginfo_t *info, ucontext_t *context)
{
    if (!signal_is_request(info))
        return false;
    int saved_errno = errno;
    os_block_signals();  // until the handler returns
    struct outside_request request = request_in(info);
    if (request.only == ONLY_READS) {
        request_serve_reads(request.session_path);
    } else if (request.only == ONLY_VERIFY) {
        patterns_check_heap("the end of the run");
        roster_note_answer();
    } else if (request.only == ONLY_TELLS) {
        verdict_note_descendant(request.number);
    } else {
        leaks_answer(&request, context);
    }
    interruption_make_good(context, request.waiting, 0);
    errno = saved_errno;
    return true;
}

static void handle(int number, siginfo_t *info, ucontext_t *context, struct shown shown)
{
    bool is_second_delivery = signals_end_redelivery(context);
    struct fault fault = {info, context, arch_registers_of(context).pc};
    bool was_sent = info->si_code <= 0;
    if (number == SIGSEGV && info->si_code == SEGV_ACCERR && regions_hold((uintptr_t)info->si_addr))
        info->si_code = SEGV_MAPERR;
    if (was_sent) {
        if (world_hold_if_asked(info, context) || answer_if_asked(info, context) ||
            signals_keep_pending(number, info, context))
            return;
    } else if (handle_heap_fault(fault) || (follows_a_pattern(fault) && report_crash(fault))) {
        return;
    }

    struct sigaction action = signals_action(number);
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
        if (!was_sent && !is_second_delivery && !(action.sa_flags & SA_ONSTACK)) {
            // The kernel could not have run that handler on a stack that is full.
            if (!os_can_read(arch_registers_of(context).sp - root.page_bytes)) {
                report_and_die(fault);
                return;
            }
            if (signals_redeliver_on_interrupted_stack(context))
                return;
        }
        signals_spend_action(number);
        if (!was_sent)
            context_hand_over_fault(info, context, shown);
        struct fault outer = passed_on;
        passed_on = was_sent ? outer : fault;
        endings_call_handler(action.sa_sigaction, info, context);
        passed_on = outer;
    } else if (!was_sent) {
        report_and_die(fault);
    } else if (action.sa_handler == SIG_DFL) {
        faults_report_handled_crash(context);
        endings_take_default(info, context);
    }
}

void faults_excuse_write(uintptr_t address, uintptr_t writer)
{
    struct slot slot = slot_at(address);
    if (slot.span)
        block_set_flag(slot.block, BLOCK_WAS_EXCUSED);
    exactness_begin(writer);
}

static void report_bad_access(struct bad_access *bad, ucontext_t *context)
{
    if (bad->described->use == USE_WATCH) {
        sighting_handle(bad, context);
        context_resume(context, bad->shown);
        return;
    }
    if (!bad->bytes) {
        exactness_end();
        context_resume(context, bad->shown);
        return;
    }
    // A libc call that has had its finding goes on to do what it was found about.
    if (!is_excused(bad->start, bad->instruction)) {
        arch_set_pc(context, bad->instruction);
        struct event *event = report_begin(TRIGGER_RANGE, NULL, bad->start);
        arch_describe_fault(context, event->registers);
        event->access = bad->access;
        event->size = bad->bytes;
        bool is_postponed = send_fault(context);
        arch_set_pc(context, bad->shown.original);
        if (is_postponed)
            return;
    }
    reported = *bad;
    if (bad->access == ACCESS_WRITE)
        faults_excuse_write(bad->start, bad->instruction);
    context_resume(context, bad->shown);
}

void faults_handle(int number, siginfo_t *info, void *context)
{
    struct bad_access bad;
    bool was_sent = info->si_code <= 0;
    if (!was_sent && resume_safe_load(info, context))
        return;
    if (!was_sent && context_take_bad_access(context, &bad)) {
        report_bad_access(&bad, context);
    } else if (was_sent || !context_absorb_fault(info, context)) {
        struct shown shown = context_show_original(context);
        handle(number, info, context, shown);
        if (!endings_have_come())
            context_resume(context, shown);
    }
}
