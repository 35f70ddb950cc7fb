#pragma once

// Before anything instrumented runs. Does nothing the second time.
void shadow_start(void);
