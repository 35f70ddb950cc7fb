// libffi's closures, which ctypes and others hand out as function pointers. A released one waits
// before it is reused, and meanwhile a call of it is a finding.
#pragma once

#include "lookup/slots.h"

#include <link.h>

// Before the module runs.
void callbacks_watch_module(const struct link_map *module);
void callbacks_forget_library(const struct module_record *unloaded, const struct slot *link_map);
