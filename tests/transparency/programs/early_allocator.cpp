// Allocates before the library that replaces the operators is initialised.
int *early = new int;
