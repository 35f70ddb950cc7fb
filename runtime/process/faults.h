// The handler for SIGSEGV and SIGBUS: reports the faults that are ours, and passes on the rest.
#pragma once

#include <signal.h>

void faults_handle(int number, siginfo_t *info, void *context);
