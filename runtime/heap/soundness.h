// In the checking build, walks every record of the heap and the depot. Each part's own walker needs
// every lock held.
#pragma once

void soundness_assert(void);
void soundness_assert_now_and_then(void);
