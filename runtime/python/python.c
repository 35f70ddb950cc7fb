#include "python/python.h"

void python_start(void)
{
}
