extern int *early;
void release(int *number);

extern "C" void *run(void *)
{
    release(new int);
    release(early);
    early = new int;
    return nullptr;
}
