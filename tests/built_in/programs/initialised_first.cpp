// Its globals are initialised before those of the file that is linked after it.
#include <cstdio>
#include <cstdlib>

extern int limit, constant;

static int own = std::atoi("2");
#ifdef KEEPS_TO_ITSELF
int doubled = 20 * own + constant;
#else
int doubled = limit * own + constant;  // <- error
#endif

int main()
{
    std::printf("%d\n", doubled + limit);
}
