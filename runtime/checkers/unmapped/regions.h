// Who mapped and unmapped memory outside the heap. For a while, an inaccessible mapping holds the
// place of what was unmapped, so that a late use faults instead of reaching the next owner.
// Nothing here changes errno.
#pragma once

#include "lookup/slots.h"
#include "stacks/depot.h"

void regions_note_mapped(uintptr_t start, size_t bytes, bool is_placed, stack_id stack);
// Unmaps the range by holding its place. False if the caller must unmap it.
bool regions_unmap(uintptr_t start, size_t bytes, stack_id stack);
// For a range that has been unmapped already.
void regions_note_moved(uintptr_t start, size_t bytes, stack_id stack);
void regions_note_unloaded(const struct module_record *module, const struct slot *link_map);

// Before a call that names these addresses: it must find them as vacant as they natively are.
void regions_vacate(uintptr_t start, size_t bytes);
// False if no place was held.
bool regions_give_way(void);
void regions_help_out(bool *has_given_some);

// These two are for a fault's handler.
bool regions_hold(uintptr_t address);
bool regions_find_released(uintptr_t address, struct region *found);
