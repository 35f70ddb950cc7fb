// Notes each executable that is about to start, and strikes it off when it joins the session.
// What remains at the end ran unchecked. Safe in a vfork child.
#pragma once

#include "base/common.h"

// NULL if the table is full.
struct launch *launch_announce(const char *path);
// The launch failed, or has arrived. Takes NULL too.
void launch_strike_off(struct launch *launch);
void launch_arrive(bool has_own_allocator);
