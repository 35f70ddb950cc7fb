// The experiment that finds uses of unset memory, as far as it is not in the slow path.
#pragma once

#include "checkers/inserted/contexts.h"

// Turns `options.fill` off where the experiment cannot be made.
void sightings_start(void);

// Tells the reporter what a watch has met, and changes the watch as its site's state asks.
void sighting_handle(struct bad_access *watch, ucontext_t *context);
