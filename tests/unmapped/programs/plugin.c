int plugin_counter = 7;

int plugin_answer(void)
{
    return 42;
}
