// A racing close: the log may be shut between the test and the write.
#include "race.h"

#include <fcntl.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int log_fd;

static void *shut_down(void *unused)
{
    work_for(2000);
    pthread_mutex_lock(&lock);
    close(log_fd);
    log_fd = -1;
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(void)
{
    log_fd = open("/dev/null", O_WRONLY);
    pthread_t closer = start(shut_down);
    if (is_fixed)
        pthread_mutex_lock(&lock);
    int fd = log_fd;
    bool is_logged = fd < 0 || write(fd, "started\n", 8) == 8;
    if (is_fixed)
        pthread_mutex_unlock(&lock);
    pthread_join(closer, NULL);
    return verdict(is_logged);
}
