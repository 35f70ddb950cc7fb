// This process's place in a run: the shared file that holds its counters and mailbox.
#pragma once

#include "base/common.h"

// `options` is a copy of the start of `run_options`, without the long lists.
extern struct runtime_options options;
extern const struct runtime_options *run_options;

// Never NULL once the runtime has started: a process that can join no session has a private one.
extern struct session_file *session;

// AFL++, or one of its tools, has started the program.
extern bool session_is_under_afl;

// Empty for a private session.
extern char session_path[];

// A program with built-in checks needs no reporter until it has a finding, unless it has options.
void session_start(char *const *environment, bool has_built_in_checks);
bool session_is_joined(void);
// Maps a session file, and marks it as in use for as long as the mapping lasts. NULL on failure.
struct session_file *session_open(const char *path);
// Maps another of the run's files. NULL if this process may not. For one thread at a time.
void *session_map(enum run_file file, size_t bytes, bool to_write);
struct counters *session_claim_counters(void);
// Adds `path` to the list, unless it is there already or the list is full.
void session_note_module(struct module_name *list, size_t count, const char *path);

// Ends the process because the runtime cannot work. With no message, the reporter explains.
_Noreturn void session_fail(const char *message);
