// finding: heap-use-after-free, size 16, offset 0
#include "testing.h"

struct Listener {
    long calls = 0;
    virtual void notify()
    {
        calls++;
    }
};

int main()
{
    Listener *listener = new Listener;  // <- allocated
    Listener *unwanted = WRONG_OR_RIGHT(listener, nullptr);
    KEEP(listener);
    delete unwanted;     // <- freed
    listener->notify();  // <- error
    delete WRONG_OR_RIGHT(nullptr, listener);
    return done();
}
