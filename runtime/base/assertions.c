#include "base/assertions.h"

#include "base/os.h"
#include "base/text.h"

#include <unistd.h>

void assertion_failed(const char *file, int line, const char *condition)
{
    char message[512];
    struct text text = TEXT_IN(message);
    text_format(&text, "redzone: internal error: %s:%d: %s\n", base_name(file), line, condition);
    os(write, STDERR_FILENO, message, text.next - message);
    os_exit(FAILED_STATUS);
}
