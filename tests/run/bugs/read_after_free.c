// finding: heap-use-after-free, size 24, offset 16
#include "testing.h"

struct account {
    long number, limit, balance;
};

static NOINLINE struct account *open_account(void)
{
    return calloc(1, sizeof(struct account));  // <- allocated
}

static NOINLINE void close_account(struct account *account)
{
    free(account);  // <- freed
}

int main(void)
{
    volatile struct account *account = open_account();     // <- allocated
    close_account(WRONG_OR_RIGHT((void *)account, NULL));  // <- freed
    long balance = account->balance;                       // <- error
    KEEP(balance);
    free(WRONG_OR_RIGHT(NULL, (void *)account));
    return done();
}
