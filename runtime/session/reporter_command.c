#include "session/reporter_command.h"

#include "base/os.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 16 * KB };

// Static, because this may run on a small signal stack.
static struct {
    int pipe[2];
    char pid[16];
    _Alignas(16) char stacks[2][STACK_BYTES];
} launch;

static void append(const char **list, size_t *count, const char *word)
{
    if (*count < REPORTER_WORDS - 1)
        list[(*count)++] = word;
    list[*count] = NULL;
}

void reporter_add_argument(struct reporter_command *command, const char *argument)
{
    append(command->arguments, &command->argument_count, argument);
}

void reporter_add_variable(struct reporter_command *command, char *const *environment,
                           const char *name)
{
    char **entry = environment_entry(environment, name);
    if (entry)
        append(command->environment, &command->variable_count, *entry);
}

void reporter_add_preferences(struct reporter_command *command, char *const *environment)
{
    static const char *const names[] = {"REDZONE_OPTIONS", "ASAN_OPTIONS", "LSAN_OPTIONS",
                                        REPORTER_VARIABLES};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        reporter_add_variable(command, environment, names[i]);
}

// Returns what follows the list.
static const char *unpack(const char **list, size_t *count, const char *packed)
{
    while (*packed) {
        append(list, count, packed);
        while (*packed++) {
        }
    }
    return packed + 1;
}

void reporter_unpack(struct reporter_command *command, const char *packed)
{
    packed = unpack(command->arguments, &command->argument_count, packed);
    unpack(command->environment, &command->variable_count, packed);
}

static int become_reporter(void *argument)
{
    const struct reporter_command *command = argument;
    if (command->text_fd)
        os(dup3, command->text_fd, STDERR_FILENO, 0);
    if (launch.pipe[1] != STDOUT_FILENO)
        os(dup3, launch.pipe[1], STDOUT_FILENO, 0);
    os(fcntl, STDOUT_FILENO, F_SETFD, 0);
    os(execve, command->arguments[0], command->arguments, command->environment);
    return 1;
}

// Exits without a signal, so that the program neither gets a SIGCHLD nor has a child to wait for.
static int detach(void *command)
{
    return clone(become_reporter, launch.stacks[1] + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD,
                 command) < 0;
}

static void read_to_end(int fd, char *text, size_t room)
{
    size_t length = 0;
    for (long got; (got = os(read, fd, text + length, room - 1 - length)) > 0 || got == -EINTR;)
        length += got > 0 ? got : 0;
    text[length] = '\0';
}

void reporter_start(struct reporter_command *command, const char *mode, const char *detail,
                    char *answer, size_t room)
{
    answer[0] = '\0';
    if (os(pipe2, launch.pipe, O_CLOEXEC) < 0)
        return;
    text_format(&TEXT_IN(launch.pid), "%d", os_getpid());
    const char *const words[] = {"_attend", mode, launch.pid, detail};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        reporter_add_argument(command, words[i]);

    // The reporter keeps this mask, so signals to the program's group or service pass it by.
    uint64_t mask = os_block_signals();
    int helper = clone(detach, launch.stacks[0] + STACK_BYTES, CLONE_VM | CLONE_VFORK, command);
    if (helper > 0)
        os(wait4, helper, 0, __WCLONE);
    os_restore_signals(mask);
    os(close, launch.pipe[1]);
    read_to_end(launch.pipe[0], answer, room);
    os(close, launch.pipe[0]);
}
