// The threads that have taken each order of two locks. A cycle of orders can deadlock only if each
// can be given a thread of its own. LOCK_GRAPHS covers everything here.
#pragma once

#include "stacks/depot.h"

struct taker {
    const struct taker *older;
    stack_id held_stack, wanted_stack;
    uint16_t thread;  // as reports name it
    uint16_t seat;    // tells threads apart, even those that came too late for a number
};

// An order that so many have taken is not told of more.
enum { MOST_TAKERS = 256 };

struct order {
    const struct taker *takers;  // the newest first
    const struct taker *cast;    // the one that it was given
    unsigned taker_count;
    // While another is being cast: which order wants this one's thread, and as which of its takers.
    struct order *claimant, *next_to_ask;
    const struct taker *claimed_as;
};

// Starts again with no order having a thread. False if there is no memory.
bool takers_begin_casting(void);
// Gives `order` a thread, if need be by changing those of orders that were cast before.
bool takers_cast(struct order *order);
// Gives it its newest, for good.
void takers_cast_newest(struct order *order);
