// A reporter tells a process's ancestors of its finding by a signal. These are the ways that remain
// when there is no reporter, or it may not signal them.
#pragma once

#include "base/common.h"

// With all locks held.
void family_prepare_fork(void);
// Before a child is started in any other way.
void family_prepare_child(void);

void family_tell(int status, bool has_reporter);
// The status that a descendant has told this process since it last asked, or 0.
int family_take_news(void);
