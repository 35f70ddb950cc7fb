// Reads .eh_frame: how to get from a frame to its caller's. Allocates nothing and takes no lock.
#pragma once

#include "base/common.h"

// `register + offset`, where register is the frame's stack or frame pointer.
enum cfa_base { CFA_UNKNOWN, CFA_SP, CFA_FP };

enum saved_at {
    SAVED_NOWHERE,  // still in its register
    SAVED_LOST,
    SAVED_AT_CFA,
    SAVED_AT_FP,  // in a frame that realigned the stack
};

// The canonical frame address (CFA) is the caller's stack pointer.
struct unwind_rule {
    int32_t cfa_offset;
    int32_t return_offset;
    int32_t fp_offset;
    int16_t cfa_addend;  // added after the load, if the CFA is indirect
    uint8_t cfa_base : 2, cfa_is_indirect : 1;
    uint8_t return_at : 2, fp_at : 2;
};

// `index` is the module's .eh_frame_hdr. The base is CFA_UNKNOWN if there is no usable rule.
struct unwind_rule cfi_rule(uintptr_t index, uintptr_t pc);
