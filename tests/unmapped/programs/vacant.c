// Ways in which a correct program can ask whether what it unmapped is vacant.
#define _GNU_SOURCE
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 65536, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS, ACCESS = PROT_READ | PROT_WRITE };

#define SHOW(question) \
    (errno = 0, answer = (question), printf(#question " %ld %d\n", answer, errno))

static sigjmp_buf back;

// A hole with memory on both sides.
static char *hole(void)
{
    char *view = mmap(NULL, 3 * PAGE, ACCESS, FLAGS, -1, 0);
    munmap(view + PAGE, PAGE);
    return view + PAGE;
}

static void churn(void)
{
    for (int i = 0; i < 2000; i++)
        munmap(mmap(NULL, 1 << 24, ACCESS, FLAGS, -1, 0), 1 << 24);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    siglongjmp(back, info->si_code);
}

static int fault_code(volatile char *address)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    int code = sigsetjmp(back, 1);
    return code ? code : *address;
}

int main(void)
{
    long answer;
    unsigned char pages[16];
    char *at = hole();
    SHOW(mmap(at, PAGE, ACCESS, FLAGS, -1, 0) == at);
    at = hole();
    SHOW(mmap(at, PAGE, ACCESS, FLAGS | MAP_FIXED_NOREPLACE, -1, 0) == at);
    at = hole();
    SHOW(mremap(at - PAGE, PAGE, 2 * PAGE, 0) == at - PAGE);
    at = hole();
    int segment = shmget(IPC_PRIVATE, PAGE, 0600);
    SHOW(shmat(segment, at, 0) == at);
    shmctl(segment, IPC_RMID, NULL);
    SHOW(mincore(hole(), PAGE, pages));
    SHOW(msync(hole(), PAGE, MS_ASYNC));
    SHOW(mprotect(hole(), PAGE, PROT_READ));
    SHOW(madvise(hole(), PAGE, MADV_DONTNEED));
    SHOW(munlock(hole(), PAGE));
    SHOW(munmap(hole() + 1, PAGE));
    SHOW(fault_code(hole()));

    char *fixed = mmap(hole(), PAGE, ACCESS, FLAGS | MAP_FIXED, -1, 0);
    char *raw = (char *)syscall(SYS_mmap, hole(), PAGE, ACCESS, FLAGS | MAP_FIXED, -1, 0);
    churn();
    SHOW(fault_code(fixed));
    SHOW(fault_code(raw));

    churn();
    setrlimit(RLIMIT_AS, &(struct rlimit){1L << 30, 1L << 30});
    churn();
    SHOW(syscall(SYS_mmap, NULL, 1L << 28, PROT_NONE, FLAGS, -1, 0) != -1);
}
