#pragma once

// Before any other fork handler is registered, so that ours take the locks last.
void forks_start(void);
// For a child that was forked without running fork handlers.
void forks_adopt_child(void);
