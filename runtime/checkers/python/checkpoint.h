// What the pytest plugin asks of the runtime.
#pragma once

// Until the plugin is loaded none of the user's code has run, and guards are sampled as by `auto`.
void checkpoint_begin_start_up(char *const *environment);
