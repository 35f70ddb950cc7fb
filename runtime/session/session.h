// This process's place in a run: the shared file that holds its options, counters and mailbox.
#pragma once

#include "base/common.h"

extern struct runtime_options options;

// Never NULL once the runtime has started: a process that can join no session has a private one.
extern struct session_file *session;

// Empty for a private session.
extern char session_path[];

// A program with built-in checks needs no reporter until it has a finding, unless it has options.
void session_start(char *const *environment, bool has_built_in_checks);
bool session_is_joined(void);
// Maps a session file, and marks it as in use for as long as the mapping lasts. NULL on failure.
struct session_file *session_open(const char *path);
struct counters *session_claim_counters(void);
// Adds `path` to the list, unless it is there already or the list is full.
void session_note_module(struct module_name *list, size_t count, const char *path);

// Ends the process because the runtime cannot work. With no message, the reporter explains.
_Noreturn void session_fail(const char *message);
