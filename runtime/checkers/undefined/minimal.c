#include "checkers/undefined/minimal.h"

#include "base/text.h"
#include "reporting/report.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#define LINE_START "ubsan: "
#define NO_MORE_REPORTS LINE_START "too many errors\n"

bool minimal_ubsan_is_in(const struct link_map *module)
{
    return module_symbol(module, "__ubsan_handle_add_overflow_minimal");
}

bool minimal_ubsan_returns_to(const void *return_address)
{
    Dl_info caller;
    return dladdr((const char *)return_address - 1, &caller) && caller.dli_sname &&
           matches_any_glob("__ubsan_*", caller.dli_sname);
}

// Constants come before a module's dynamic section, and variables after it.
static bool is_constant(const char *text)
{
    const struct link_map *module = link_map_holding(text);
    return module && text < (const char *)module->l_ld;
}

static bool starts_with(const char *text, size_t bytes, const char *start)
{
    for (; *start && bytes && *text == *start; bytes--)
        text++, start++;
    return !*start;
}

// The program may write the same words, as when it passes on a child's. clang 14's handlers end in
// a jump to `write`, and are known only by their constant text.
static bool is_report(int fd, const char *text, size_t bytes, const void *return_address)
{
    return fd == STDERR_FILENO && (is_constant(text) || minimal_ubsan_returns_to(return_address)) &&
           starts_with(text, bytes, LINE_START) && !starts_with(text, bytes, NO_MORE_REPORTS);
}

static NOINLINE void report_line(const char *text, size_t bytes)
{
    char check[64] = "";
    size_t length = 0;
    for (size_t i = sizeof LINE_START - 1; i < bytes && text[i] > ' ' && length < sizeof check - 1;)
        check[length++] = text[i++];
    report_begin(TRIGGER_UNDEFINED, NULL, 0)->facts.undefined =
        (struct undefined_facts){(uintptr_t)check, (uintptr_t) "", (uintptr_t) "", 0};
    report_send(NULL, hash_of(check));
}

ssize_t minimal_ubsan_hear_write(int fd, const char *text, size_t bytes)
{
    if (is_report(fd, text, bytes, __builtin_return_address(0)))
        report_line(text, bytes);
    return write(fd, text, bytes);
}
