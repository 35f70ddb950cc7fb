// Where each descriptor was opened and closed. libc and raw system calls open and close them
// unseen, so the table only explains: whether one is open, the kernel says.
//
// Everything here keeps errno and is safe in a signal handler. Records are written without a lock:
// the kernel gives a number to one thread at a time.
#pragma once

#include "stacks/depot.h"

enum { MOST_DESCRIPTORS = 1 << 20 };

// At start-up and after fork. Children that are made in other ways go untracked: they share the
// table, as vfork's do, or were born with the runtime's locks in any state.
void descriptors_adopt_process(void);
bool descriptors_are_tracked(void);

// NULL if nothing is known of this number or its neighbours.
struct descriptor_record *descriptor_find(int fd);
// The first number from `fd` on that has a record, or -1.
int descriptor_next(unsigned fd);
// NULL if it cannot be tracked.
struct descriptor_record *descriptor_record(int fd);
bool descriptor_is_open(int fd);
bool descriptor_was_opened_here(const struct descriptor_record *record);
// Asks the kernel, for one that was opened unseen.
void descriptor_learn_name(int fd, struct descriptor_record *record);

// These two do nothing after a call that failed. `name` is NULL for a copy of `original`.
void descriptor_opened(struct caller caller, int fd, const char *name, int original);
// `name` is NULL if the stream takes over a descriptor that was open already.
void stream_opened(struct caller caller, void *stream, bool is_directory, const char *name);
// The descriptor of a FILE or DIR, or a negative number.
int stream_descriptor(const void *stream, bool is_directory);

// Whether the program is going through /proc/self/fd.
bool descriptors_are_being_listed(void);

void descriptor_report(enum misuse misuse, int fd, stack_id blamed, unsigned thread,
                       const struct descriptor_record *record);
// After a call on `fd` that failed.
NOINLINE void descriptor_check_failure(struct caller caller, int fd);
// --handle-leaks.
void descriptors_report_leaks(void);
