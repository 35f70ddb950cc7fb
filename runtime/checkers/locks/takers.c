// Bipartite matching, by augmenting paths.
#include "checkers/locks/takers.h"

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

static void give(struct order *order, const struct taker *taker)
{
    seats[taker->seat].order = order;
    seats[taker->seat].casting = castings;
    order->cast = taker;
}

// Breadth first, through the orders that would have to give up their threads.
bool takers_cast(struct order *order)
{
    attempts++;
    order->claimant = order->next_to_ask = NULL;
    for (struct order *asked = order, *last = order; asked; asked = asked->next_to_ask) {
        for (const struct taker *taker = asked->takers; taker; taker = taker->older) {
            struct seat *seat = &seats[taker->seat];
            if (seat->casting != castings) {
                for (; asked; taker = asked->claimed_as, asked = asked->claimant)
                    give(asked, taker);
                return true;
            }
            if (seat->attempt == attempts || !seat->order)
                continue;
            seat->attempt = attempts;
            last = last->next_to_ask = seat->order;
            last->claimant = asked;
            last->claimed_as = taker;
            last->next_to_ask = NULL;
        }
    }
    return false;
}

void takers_cast_newest(struct order *order)
{
    give(order, order->takers);
    seats[order->takers->seat].order = NULL;
}
