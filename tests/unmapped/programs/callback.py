import ctypes
import functools
import sys

if sys.argv[1] == "ctypes":
    signature = ctypes.CFUNCTYPE(ctypes.c_int)
    make = signature
    callback = make(lambda: 42)
    address = ctypes.c_void_p.from_buffer_copy(callback).value
else:
    import _cffi_backend as cffi

    signature = cffi.new_function_type((), cffi.new_primitive_type("int"))
    make = functools.partial(cffi.callback, signature)
    callback = make(lambda: 42)
    address = int(cffi.cast(cffi.new_primitive_type("uintptr_t"), callback))
for number in range(3000):  # Enough for closures to come back from their wait.
    assert make(lambda number=number: number)() == number
if sys.argv[2] == "bug":
    del callback
successor = make(lambda: 7)
print(ctypes.CFUNCTYPE(ctypes.c_int)(address)())
