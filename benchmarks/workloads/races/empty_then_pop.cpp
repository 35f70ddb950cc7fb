// Atomicity violation: the queue can be emptied between empty() and pop().
#include "race.h"

#include <mutex>
#include <thread>
#include <vector>

class Queue
{
  public:
    bool empty()
    {
        std::lock_guard<std::mutex> guard(lock);
        return jobs.empty();
    }

    int pop()
    {
        std::lock_guard<std::mutex> guard(lock);
        if (is_fixed && jobs.empty())
            return 0;
        int job = jobs.at(jobs.size() - 1);
        jobs.pop_back();
        return job;
    }

  private:
    std::mutex lock;
    std::vector<int> jobs{1, 2, 3};
};

static int drain(Queue &queue)
{
    int total = 0;
    while (!queue.empty())
        total += queue.pop();
    return total;
}

int main()
{
    Queue queue;
    int theirs = 0;
    std::thread helper([&] {
        work_for(500);
        theirs = drain(queue);
    });
    int ours = drain(queue);
    helper.join();
    return verdict(ours + theirs == 6);
}
