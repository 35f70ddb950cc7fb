// A library whose functions touch the byte at an index of a 10-byte variable or block.

char library_table[10];  // <- global allocated

void touch_global(int index)
{
    ((volatile char *)library_table)[index] = 1;  // <- global error
}

void touch_local(int index)
{
    volatile char name[10];  // <- local allocated
    name[index] = 1;         // <- local error
    (void)name[0];
}

void touch_given(volatile char *bytes, int index)
{
    bytes[index] = 1;  // <- given error
}
