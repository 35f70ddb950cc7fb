// Carries the checks into every program that this one starts, and notes those that it cannot.
#include "base/hooks.h"
#include "base/newer_headers.h"
#include "base/os.h"
#include "base/process.h"
#include "checkers/shadow/stack.h"
#include "intercept/checks.h"
#include "intercept/ctest.h"
#include "intercept/environment.h"
#include "intercept/executable.h"
#include "intercept/own_libraries.h"
#include "reporting/family.h"
#include "reporting/verdict.h"
#include "session/launches.h"
#include "session/roster.h"
#include "session/session.h"
#include "signals/endings.h"

#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct child {
    char *const *environment;
    struct launch *launch;
    bool is_left_alone;
};

// `path` is NULL for a file that has only a descriptor.
static struct child prepare(const char *path, char *const *arguments, char *const *environment,
                            bool hands_over_verdict, char **room)
{
    for (char *const *each = arguments; each && safe_load((uintptr_t)each); each++)
        check_string("exec", *each, SIZE_MAX, 1);
    check_range("exec", ACCESS_READ, arguments, sizeof *arguments);
    family_prepare_child();
    if (!hands_over_verdict && environment_leaves_alone(path))
        return (struct child){.environment = environment, .is_left_alone = true};
    bool may_need_checks = environment_entry(environment, LIBRARY_PATH);
    enum executable executable =
        path ? executable_examine(path, &may_need_checks) : EXECUTABLE_UNKNOWN;
    size_t marked_words = ctest_room_in_words(environment);
    environment = ctest_marked(environment, arguments, room);
    room += marked_words;
    enum environment_change change = ENVIRONMENT_ADD_RUNTIME;
    // After a chroot or a change of user, the library itself may be out of reach.
    if (executable > EXECUTABLE_STATIC || os(faccessat, AT_FDCWD, runtime_path, R_OK) < 0)
        change = ENVIRONMENT_REMOVE_RUNTIME;
    else if (executable == EXECUTABLE_STATIC || !session_is_joined())
        change = ENVIRONMENT_KEEP;
    else if (executable == EXECUTABLE_LOADS_RUNTIME && may_need_checks)
        change = ENVIRONMENT_ADD_RUNTIME_AND_FOLDER;
    bool is_expected =
        executable != EXECUTABLE_UNKNOWN && environment_is_for_this_session(environment);
    return (struct child){.environment = environment_for_child(environment, change, room),
                          .launch = is_expected ? launch_announce(path) : NULL};
}

static size_t room_in_bytes(char *const *environment)
{
    size_t marked_words = ctest_room_in_words(environment);
    return (marked_words + environment_room_in_words(environment) + (marked_words > 0)) *
           sizeof(char *);
}

// A macro, because the new environment lives in the caller's frame.
#define PREPARE(path, environment, hands_over_verdict)                          \
    (runtime_start(), prepare(path, arguments, environment, hands_over_verdict, \
                              alloca(room_in_bytes(environment))))

// `call` returns only if it fails.
#define REPLACE_PROCESS(path, environment, call)                                        \
    runtime_start();                                                                    \
    endings_check_before_leaving("exec");                                               \
    bool hands_over_verdict = verdict_hand_over();                                      \
    struct child child = PREPARE(path, environment, hands_over_verdict);                \
    stack_abandon_frames(); /* a vfork child leaves its frames on the parent's stack */ \
    int recounted = !child.is_left_alone; /* by the runtime in the new program */       \
    if (recounted)                                                                      \
        roster_count_process(-1);                                                       \
    roster_leave();                                                                     \
    if (root.shadow_offset)                                                             \
        os_allow_for_shadow(false);                                                     \
    int result = (call);                                                                \
    if (root.shadow_offset)                                                             \
        os_allow_for_shadow(true);                                                      \
    roster_count_process(recounted);                                                    \
    launch_strike_off(child.launch);                                                    \
    return result

DECLARE_REAL(execve);
INTERCEPTOR(int, execve, const char *path, char *const *arguments, char *const *environment)
{
    check_string("execve", path, SIZE_MAX, 1);
    REPLACE_PROCESS(path, environment, REAL(execve)(path, arguments, child.environment));
}

DECLARE_REAL(execvpe);
INTERCEPTOR(int, execvpe, const char *name, char *const *arguments, char *const *environment)
{
    char room[PATH_MAX];
    REPLACE_PROCESS(executable_find(name, room), environment,
                    REAL(execvpe)(name, arguments, child.environment));
}

DECLARE_REAL(fexecve);
INTERCEPTOR(int, fexecve, int fd, char *const *arguments, char *const *environment)
{
    REPLACE_PROCESS(NULL, environment, REAL(fexecve)(fd, arguments, child.environment));
}

DECLARE_REAL(execveat);
INTERCEPTOR(int, execveat, int fd, const char *path, char *const *arguments,
            char *const *environment, int flags)
{
    REPLACE_PROCESS(fd == AT_FDCWD || *path == '/' ? path : NULL, environment,
                    REAL(execveat)(fd, path, arguments, child.environment, flags));
}

INTERCEPTOR(int, execv, const char *path, char *const *arguments)
{
    return intercepted_execve(path, arguments, environ);
}

INTERCEPTOR(int, execvp, const char *name, char *const *arguments)
{
    return intercepted_execvpe(name, arguments, environ);
}

static int execute_list(int (*execute)(const char *, char *const *, char *const *),
                        const char *path, const char *first, va_list rest, bool has_environment)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count];
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    return execute(path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define EXECUTES_LIST(name, execute, has_environment)                           \
    INTERCEPTOR(int, name, const char *path, const char *first, ...)            \
    {                                                                           \
        va_list rest;                                                           \
        va_start(rest, first);                                                  \
        int result = execute_list(execute, path, first, rest, has_environment); \
        va_end(rest);                                                           \
        return result;                                                          \
    }

EXECUTES_LIST(execl, intercepted_execve, false)
EXECUTES_LIST(execle, intercepted_execve, true)
EXECUTES_LIST(execlp, intercepted_execvpe, false)

#define SPAWNS(name, found_path)                                                                \
    DECLARE_REAL(name);                                                                         \
    INTERCEPTOR(int, name, pid_t *pid, const char *path,                                        \
                const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes, \
                char *const *arguments, char *const *environment)                               \
    {                                                                                           \
        struct child child = PREPARE(found_path, environment, false);                           \
        __typeof__(&posix_spawn) spawn = REAL_ADDRESS(name);                                    \
        int error = spawn(pid, path, actions, attributes, arguments, child.environment);        \
        if (error)                                                                              \
            launch_strike_off(child.launch);                                                    \
        return error;                                                                           \
    }

SPAWNS(posix_spawn, path)
SPAWNS(posix_spawnp, executable_find(path, (char[PATH_MAX]){0}))
SPAWNS(pidfd_spawn, path)
SPAWNS(pidfd_spawnp, executable_find(path, (char[PATH_MAX]){0}))

// These start the shell from inside libc, with the environment as it is.
static struct launch *announce_shell(void)
{
    runtime_start();
    family_prepare_child();
    bool is_expected =
        environment_is_for_this_session(environ) && !environment_leaves_alone("/bin/sh");
    return is_expected ? launch_announce("/bin/sh") : NULL;
}

DECLARE_REAL(system);
INTERCEPTOR(int, system, const char *command)
{
    check_string("system", command, SIZE_MAX, 1);
    announce_shell();
    return REAL(system)(command);
}

DECLARE_REAL(popen);
INTERCEPTOR(FILE *, popen, const char *command, const char *mode)
{
    check_string("popen", command, SIZE_MAX, 1);
    struct launch *launch = announce_shell();
    FILE *stream = REAL(popen)(command, mode);
    if (!stream)
        launch_strike_off(launch);
    return stream;
}
