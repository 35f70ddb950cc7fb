// C++'s locks: two in both orders, or with --fixed, left to std::scoped_lock.
#include "testing.h"

#include <condition_variable>
#include <mutex>
#include <thread>

static std::mutex left, right;

static void both(std::mutex &first, std::mutex &second)
{
    if (is_fixed) {
        std::scoped_lock guard(first, second);
        return;
    }
    std::lock_guard outer(first);   // <- held
    std::lock_guard inner(second);  // <- error
}

int main()
{
    std::condition_variable ended;
    bool has_ended = false;
    std::unique_lock waiting(left);
    std::thread worker([&] {
        both(left, right);
        std::unique_lock guard(left);
        has_ended = true;
        std::notify_all_at_thread_exit(ended, std::move(guard));
    });
    ended.wait(waiting, [&] { return has_ended; });
    waiting.unlock();
    worker.join();
    both(right, left);
    return done();
}
