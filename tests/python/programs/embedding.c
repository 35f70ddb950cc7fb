// Loads the libpython that argv[1] names, and runs the code in argv[2] in its second interpreter.
#include <dlfcn.h>
#include <stdio.h>

#define CALL(name, ...) ((int (*)())dlsym(library, #name))(__VA_ARGS__)

static void run_script(void *library, const char *code)
{
    CALL(Py_Initialize);
    CALL(PyRun_SimpleString, code);
    CALL(Py_Finalize);
}

int main(int count, char **arguments)
{
    void *library = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    run_script(library, "import sys");
    run_script(library, count > 3 ? "import mistakes; mistakes.overrun(True)" : arguments[2]);
    dlclose(library);
    puts("done");
}
