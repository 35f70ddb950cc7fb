#include <ffi.h>
#include <stdio.h>
#include <string.h>

static void answer(ffi_cif *signature, void *result, void **arguments, void *data)
{
    (void)signature, (void)arguments, (void)data;
    *(ffi_arg *)result = 42;
}

static ffi_closure *make(int (**code)(void))
{
    static ffi_cif signature;
    ffi_prep_cif(&signature, FFI_DEFAULT_ABI, 0, &ffi_type_sint, NULL);
    ffi_closure *closure = ffi_closure_alloc(sizeof *closure, (void **)code);  // <- allocated
    ffi_prep_closure_loc(closure, &signature, answer, NULL, *code);
    return closure;
}

int main(int count, char **words)
{
    int (*first)(void), (*second)(void);
    for (int i = 0; i < 3000; i++) {
        ffi_closure *closure = make(&first);
        if (first() != 42)
            return 1;
        ffi_closure_free(closure);  // <- freed
    }
    make(&second);
    printf("%d\n", count > 1 && !strcmp(words[1], "bug") ? first() : second());  // <- error
}
