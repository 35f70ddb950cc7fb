#include "session/session.h"

#include "base/os.h"
#include "base/text.h"
#include "session/asan_options.h"
#include "session/own_reporter.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

struct runtime_options options;
const struct runtime_options *run_options = &options;
struct session_file *session;
char session_path[PATH_MAX];
bool session_is_under_afl;

struct session_file *session_open(const char *path)
{
    long fd = os(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    long address = -1;
    // The mapping keeps the lock after the descriptor is closed, through fork, until exit or exec.
    if (os(lseek, fd, 0, SEEK_END) == sizeof *session && os(flock, fd, LOCK_SH) == 0)
        address = os(mmap, 0, sizeof *session, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    os(close, fd);
    if (address < 0)
        return NULL;
    if (((struct session_file *)address)->magic == SESSION_MAGIC)
        return (struct session_file *)address;
    os(munmap, address, sizeof *session);
    return NULL;
}

enum { REPORTER_PATH_BYTES = 64 };

// Each file is named proc-PID-fd-N, after the reporter's descriptor for it.
static void add_run_file(struct text *text, enum run_file file, bool through_reporter)
{
    const char *name = base_name(session_path), *number = text_after(name, "-fd-");
    if (through_reporter)
        text_add(text, "/");
    else
        text_add_part(text, session_path, name - session_path);
    for (; *number && name < number; name++)
        text_add_part(text, through_reporter && *name == '-' ? "/" : name, 1);
    text_format(text, "%lu", text_take_number(&number, 10) + file);
}

// Root takes no orders from a file that another user has put in the place of a deleted one.
static bool is_run_file(const struct stat *status, size_t bytes)
{
    return S_ISREG(status->st_mode) && (size_t)status->st_size == bytes &&
           (status->st_uid == 0 || os(geteuid) != 0);
}

static void *map_run_file(const char *path, size_t bytes, bool to_write)
{
    struct stat status = {0};
    // First without opening it: the reporter's process id may be another's by now.
    if (os(newfstatat, AT_FDCWD, path, &status) < 0 || !is_run_file(&status, bytes))
        return NULL;
    long fd = os(openat, AT_FDCWD, path,
                 (to_write ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    long address = -1;
    if (os(fstat, fd, &status) == 0 && is_run_file(&status, bytes))
        address = os(mmap, 0, bytes, PROT_READ | (to_write ? PROT_WRITE : 0), MAP_SHARED, fd);
    os(close, fd);
    return address < 0 ? NULL : (void *)address;
}

void *session_map(enum run_file file, size_t bytes, bool to_write)
{
    static char path[PATH_MAX];
    void *content = NULL;
    for (int through_reporter = 0; !content && through_reporter < 2; through_reporter++) {
        add_run_file(&TEXT_IN(path), file, through_reporter);
        content = map_run_file(path, bytes, to_write);
    }
    return content;
}

static struct session_file *open_through_reporter(void)
{
    char path[REPORTER_PATH_BYTES];
    add_run_file(&TEXT_IN(path), RUN_FILE_SESSION, true);
    struct stat status = {0};
    os(newfstatat, AT_FDCWD, path, &status);
    return is_run_file(&status, sizeof *session) ? session_open(path) : NULL;
}

static void start_private_session(void)
{
    struct sysinfo machine = {0};
    os(sysinfo, &machine);
    options.memory_limit = machine.freeram * machine.mem_unit / 2;
    options.align = 16;
    session_path[0] = '\0';
    session = metadata_allocate(sizeof *session);
    if (!session)
        session_fail("there is not enough address space to start");
}

void session_start(char *const *environment, bool has_built_in_checks)
{
    session_is_under_afl = environment_value(environment, "__AFL_SHM_ID");
    bool has_options = environment_value(environment, "REDZONE_OPTIONS") ||
                       asan_options_need_reporter(environment);
    const char *given = environment_value(environment, SESSION_VARIABLE);
    if (given)
        text_add(&TEXT_IN(session_path), given);
    // A privileged program must not write where its caller's environment points.
    if (!getauxval(AT_SECURE) &&
        (given || ((has_options || !has_built_in_checks) &&
                   own_reporter_start(environment, ATTEND_WHOLE_RUN, session_path))))
        session = session_open(session_path);
    if (!session && given && !getauxval(AT_SECURE))
        session = open_through_reporter();
    const struct runtime_options *given_options =
        session ? session_map(RUN_FILE_OPTIONS, sizeof options, false) : NULL;
    if (!given_options) {
        if (session)
            os(munmap, session, sizeof *session);
        start_private_session();
        return;
    }
    run_options = given_options;
    __builtin_memcpy(&options, run_options, offsetof(struct runtime_options, reporter_launch));
}

bool session_is_joined(void)
{
    return session_path[0];
}

struct counters *session_claim_counters(void)
{
    // After a wrap, two threads may share a cell and lose a count now and then.
    return &session->counters[(add_atomically(&session->counters_claimed, 1) - 1) % COUNTER_CELLS];
}

void session_note_module(struct module_name *list, size_t count, const char *path)
{
    uint64_t hash = hash_of(path);
    for (struct module_name *entry = list; entry < list + count; entry++) {
        uint64_t found = 0;
        if (replace_atomically(&entry->hash, &found, hash))
            text_add(&TEXT_IN(entry->path), path);
        if (!found || found == hash)
            return;
    }
}

void session_fail(const char *message)
{
    if (message) {
        char line[400];
        struct text text = TEXT_IN(line);
        text_format(&text, "redzone: error: %s\n", message);
        os(write, STDERR_FILENO, line, text.next - line);
    }
    os_exit(FAILED_STATUS);
}
