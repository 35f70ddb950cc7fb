// None, True, False and static types must never lose their last reference.
#pragma once

void static_objects_watch(void);
