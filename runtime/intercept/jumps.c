// A long jump leaves frames, and perhaps a signal handler, without returning from them.
#include "base/real.h"
#include "checkers/shadow/stack.h"
#include "signals/actions.h"

#include <setjmp.h>

// The mask that was saved is the real one, which never blocks a fault.
#define JUMP(name)                                                  \
    DECLARE_REAL(name);                                             \
    INTERCEPTOR(void, name, sigjmp_buf buffer, int value)           \
    {                                                               \
        stack_abandon_frames();                                     \
        if (buffer->__mask_was_saved)                               \
            signals_blocked_faults = 0;                             \
        ((void (*)(void *, int))REAL_ADDRESS(name))(buffer, value); \
    }

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)
