#include "base/assertions.h"

#include "base/os.h"
#include "base/text.h"

#include <unistd.h>

void assertion_failed(const char *file, int line, const char *condition)
{
    char message[512];
    struct text text = TEXT_IN(message);
    text_add(&text, "redzone: internal error: ");
    text_add(&text, base_name(file));
    text_add(&text, ":");
    text_add_number(&text, line, 10);
    text_add(&text, ": ");
    text_add(&text, condition);
    text_add(&text, "\n");
    os(write, STDERR_FILENO, message, text.next - message);
    os_exit(FAILED_STATUS);
}
