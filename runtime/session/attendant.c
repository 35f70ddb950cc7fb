#include "session/attendant.h"

#include "base/os.h"
#include "base/text.h"
#include "process/lifecycle.h"
#include "session/session.h"
#include "shadow/start.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 32, STACK_BYTES = 16 * KB };

// Static, because this may run on a small signal stack.
static struct {
    const char *arguments[MOST_WORDS], *environment[MOST_WORDS];
    int pipe[2];
    char script[PATH_MAX], pid[16];
    _Alignas(16) char stacks[2][STACK_BYTES];
} launch;

// Returns the end of the list that it has filled in.
static const char **unpack(const char **list, const char **packed)
{
    for (const char **end = list + MOST_WORDS - 8; **packed && list < end;) {
        *list++ = *packed;
        while (*(*packed)++) {
        }
    }
    (*packed)++;
    *list = NULL;
    return list;
}

// The installer put the `redzone` command in PREFIX/bin, and this library somewhere below PREFIX.
static bool find_script(void)
{
    for (const char *end = base_name(runtime_path); end > runtime_path; end--) {
        if (end[-1] != '/')
            continue;
        struct text text = TEXT_IN(launch.script);
        text_add_part(&text, runtime_path, end - runtime_path);
        text_add(&text, "bin/redzone");
        if (os(faccessat, AT_FDCWD, launch.script, X_OK) == 0)
            return true;
    }
    return false;
}

static const char **describe_from_installation(char *const *environment)
{
    static const char *const passed_on[] = {
        "REDZONE_OPTIONS", "ASAN_OPTIONS", "LSAN_OPTIONS", "HOME",           "TMPDIR", "TERM",
        "NO_COLOR",        "LANG",         "LC_ALL",       "LD_LIBRARY_PATH"};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        char **entry = environment_entry(environment, passed_on[i]);
        if (entry)
            launch.environment[count++] = *entry;
    }
    launch.environment[count] = NULL;
    launch.arguments[0] = launch.script;
    return find_script() ? &launch.arguments[1] : NULL;
}

static int become_reporter(void *unused)
{
    (void)unused;
    if (launch.pipe[1] != STDOUT_FILENO)
        os(dup3, launch.pipe[1], STDOUT_FILENO, 0);
    os(fcntl, STDOUT_FILENO, F_SETFD, 0);
    os(execve, launch.arguments[0], launch.arguments, launch.environment);
    return 1;
}

// Exits without a signal, so that the program neither gets a SIGCHLD nor has a child to wait for.
static int go_between(void *unused)
{
    return clone(become_reporter, launch.stacks[1] + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD,
                 unused) < 0;
}

static void read_to_end(int fd, char *text, size_t room)
{
    size_t length = 0;
    for (long got; (got = os(read, fd, text + length, room - 1 - length)) > 0 || got == -EINTR;)
        length += got > 0 ? got : 0;
    text[length] = '\0';
}

bool attendant_start(char *const *environment, enum attendance attendance, char *path)
{
    const char *packed = session ? (const char *)session->options.reporter_launch : "";
    const char **next = *packed ? unpack(launch.arguments, &packed) : NULL;
    if (next)
        unpack(launch.environment, &packed);
    else
        next = describe_from_installation(environment);
    if (!next || os(pipe2, launch.pipe, O_CLOEXEC) < 0)
        return false;
    text_add_number(&TEXT_IN(launch.pid), os_getpid(), 10);
    *next++ = "_attend";
    *next++ = attendance == ATTEND_WHOLE_RUN ? "whole" : "late";
    *next++ = launch.pid;
    *next++ = attendance == ATTEND_WHOLE_RUN ? asan_default_options() : "";
    *next = NULL;

    uint64_t mask = os_block_signals();
    int helper = clone(go_between, launch.stacks[0] + STACK_BYTES, CLONE_VM | CLONE_VFORK, NULL);
    if (helper > 0)
        os(wait4, helper, 0, __WCLONE);
    os_restore_signals(mask);
    os(close, launch.pipe[1]);
    read_to_end(launch.pipe[0], path, PATH_MAX);
    os(close, launch.pipe[0]);
    // In place of a path, one byte is the status to exit with.
    if (path[0] && !path[1] && attendance == ATTEND_WHOLE_RUN)
        os_exit(path[0]);
    return path[0] == '/';
}
