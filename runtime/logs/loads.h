// Prepares each module for logging, before any of its code runs.
#pragma once

// For a process that has just started or been forked.
void loads_notice_all(void);
