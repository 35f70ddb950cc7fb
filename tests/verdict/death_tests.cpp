// The same death tests in each framework. With OVERRUN set, one has a heap error too.
#include <csignal>
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>

static void crash()
{
    char *volatile block = static_cast<char *>(malloc(48));
    block[getenv("OVERRUN") ? 48 : 47] = 1;
    free(block);
    int *volatile nowhere = nullptr;
    *nowhere = 1;
}

static int signal_of(void (*work)())
{
    int status = 0;
    if (fork() == 0)
        work();
    wait(&status);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

#if defined(GTEST)
#include <gtest/gtest.h>

TEST(Dies, ByEachSignal)
{
    EXPECT_EXIT(crash(), testing::KilledBySignal(SIGSEGV), "");
    EXPECT_EXIT(abort(), testing::KilledBySignal(SIGABRT), "");
    EXPECT_DEATH(__builtin_trap(), "");
}
#elif defined(CHECK_FRAMEWORK)
#include <check.h>

START_TEST(crashes)
{
    crash();
}
END_TEST

int main()
{
    Suite *suite = suite_create("dies");
    TCase *cases = tcase_create("by signal");
    tcase_add_test_raise_signal(cases, crashes, SIGSEGV);
    tcase_set_timeout(cases, 100);
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed;
}
#else
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

TEST_CASE("dies by each signal")
{
    CHECK(signal_of(crash) == SIGSEGV);
    CHECK(signal_of(abort) == SIGABRT);
}
#endif
