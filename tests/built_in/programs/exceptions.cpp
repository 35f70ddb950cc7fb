// Each scenario throws through frames, uses their stack again, and then overruns a local variable.
#include "frames.h"

#include <locale>
#include <stdexcept>

static void survive(void (*thrower)())
{
    try {
        descend(20, thrower);
        CHECK(!"thrown");
    } catch (const std::exception &) {
    }
    sweep_stack();
}

SCENARIO(own_throw)
{
    survive([] { throw std::runtime_error("mine"); });
    overrun_local();
}

SCENARIO(throw_inside_the_library)
{
    survive([] { std::locale unknown("no such locale"); });
    overrun_local();
}

SCENARIO(rethrow)
{
    survive([] { std::rethrow_exception(std::make_exception_ptr(std::logic_error("kept"))); });
    overrun_local();
}
