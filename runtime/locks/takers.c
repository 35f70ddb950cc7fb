// Bipartite matching, by augmenting paths.
#include "locks/takers.h"

#include "base/os.h"

static struct seat {
    struct order *order;  // NULL if it may not be moved
    uint32_t casting, attempt;
} * seats;
static uint32_t castings, attempts;

bool takers_begin_casting(void)
{
    castings++;
    return seats || (seats = metadata_allocate((UINT16_MAX + 1) * sizeof *seats));
}

static bool give(struct order *order, const struct taker *taker)
{
    seats[taker->seat].order = order;
    seats[taker->seat].casting = castings;
    order->cast = taker;
    return true;
}

static bool find_thread(struct order *order, unsigned depth)
{
    enum { MOST_DEPTH = 64 };  // this runs on the program's stack
    for (const struct taker *taker = order->takers; taker; taker = taker->older) {
        if (seats[taker->seat].casting != castings)
            return give(order, taker);
    }
    for (const struct taker *taker = order->takers; taker && depth < MOST_DEPTH;
         taker = taker->older) {
        struct seat *seat = &seats[taker->seat];
        if (seat->attempt == attempts || !seat->order)
            continue;
        seat->attempt = attempts;
        if (find_thread(seat->order, depth + 1))
            return give(order, taker);
    }
    return false;
}

bool takers_cast(struct order *order)
{
    attempts++;
    return find_thread(order, 0);
}

void takers_cast_newest(struct order *order)
{
    give(order, order->takers);
    seats[order->takers->seat].order = NULL;
}
