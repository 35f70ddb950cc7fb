// Atomicity violation: the read and the write are each locked, but not together.
#include "race.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int balance;

static void deposit(int amount)
{
    pthread_mutex_lock(&lock);
    int before = balance;
    if (!is_fixed) {
        pthread_mutex_unlock(&lock);
        pthread_mutex_lock(&lock);
    }
    balance = before + amount;
    pthread_mutex_unlock(&lock);
}

static void *customer(void *unused)
{
    work_for(500);
    deposit(10);
    return unused;
}

int main(void)
{
    pthread_t other = start(customer);
    deposit(5);
    pthread_join(other, NULL);
    return verdict(balance == 15);
}
