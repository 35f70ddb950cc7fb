// usage: no_new_code COMMAND...
// Runs COMMAND as a service with MemoryDenyWriteExecute is run.
#include <sys/prctl.h>

#include "testing.h"

int main(int argc, char **argv)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    NEED(prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0);
    CHECK(execvp(argv[1], argv + 1) == 0);
}
