// The handler for SIGSEGV and SIGBUS: reports the faults that are ours, and passes on the rest.
#pragma once

#include "base/common.h"

#include <signal.h>

void faults_handle(int number, siginfo_t *info, void *context);

// The program is killing itself. If that is from its handler for a fault, reports the fault.
void faults_report_handled_crash(const void *stack_address);

// The program goes on with a bad write, so its damage is no news. `writer` tells one from another.
void faults_excuse_write(uintptr_t address, uintptr_t writer);

// A libc call is going on with this range after its finding, so its faults there are not news.
extern THREAD_LOCAL uintptr_t faults_excused_start, faults_excused_bytes;
