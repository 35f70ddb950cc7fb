// Prepares each module for logging and inserted checks, before any of its code runs.
#pragma once

// For a process that has just started or been forked.
void loads_notice_all(void);
// Before other threads can be running those that have come since.
void loads_notice_new(void);
