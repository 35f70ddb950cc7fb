#include "session/own_reporter.h"

#include "base/os.h"
#include "base/process.h"
#include "base/text.h"
#include "session/asan_options.h"
#include "session/reporter_command.h"
#include "session/session.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

int own_reporter_text_fd;

// Static, because this may run on a small signal stack.
static struct reporter_command command;
static char script[PATH_MAX];

// The installer put the `redzone` command in PREFIX/bin, and this library somewhere below PREFIX.
static bool find_script(void)
{
    for (const char *end = base_name(runtime_path); end > runtime_path; end--) {
        if (end[-1] != '/')
            continue;
        struct text text = TEXT_IN(script);
        text_add_part(&text, runtime_path, end - runtime_path);
        text_add(&text, "bin/redzone");
        if (os(faccessat, AT_FDCWD, script, X_OK) == 0)
            return true;
    }
    return false;
}

bool own_reporter_start(char *const *environment, enum attendance attendance, char *path)
{
    bool is_whole_run = attendance == ATTEND_WHOLE_RUN;
    command = (struct reporter_command){.text_fd = own_reporter_text_fd};
    if (run_options->reporter_launch[0]) {
        reporter_unpack(&command, (const char *)run_options->reporter_launch);
    } else if (find_script()) {
        reporter_add_argument(&command, script);
        reporter_add_preferences(&command, environment);
        // The command keeps no more of it than its Python needs.
        reporter_add_variable(&command, environment, "LD_LIBRARY_PATH");
    } else {
        return false;
    }
    reporter_start(&command, is_whole_run ? "whole" : "late",
                   is_whole_run ? asan_default_options() : "", path, PATH_MAX);
    // In place of a path, one byte is the status to exit with.
    if (path[0] && !path[1] && is_whole_run)
        os_exit(path[0]);
    return path[0] == '/';
}
