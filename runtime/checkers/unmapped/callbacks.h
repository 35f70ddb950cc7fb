// libffi's closures, which ctypes and others hand out as function pointers. A released one waits
// before it is reused, and meanwhile a call of it is a finding.
#pragma once

#include "lookup/slots.h"

#include <link.h>

enum { CALLBACKS_HELD = 1024 };

// Before the module runs.
void callbacks_watch_module(const struct link_map *module);
void callbacks_forget_library(const struct module_record *unloaded, const struct slot *link_map);

// What a released closure is pointed at, with its Region for data.
void callbacks_report_call(void *signature, uint64_t *result, void **arguments,
                           struct region *region);
