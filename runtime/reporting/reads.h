// Lets `redzone inspect` read a running process where the kernel gives it no right to trace.
#pragma once

// Returns when the asker has finished.
void reads_serve(const char *session_path);
