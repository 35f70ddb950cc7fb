#include <cstdlib>

int limit = std::atoi("20");  // <- allocated
int constant = 1;
