import ctypes
import sys

if sys.argv[1] == "ctypes":
    signature = ctypes.CFUNCTYPE(ctypes.c_int)
    callback = signature(lambda: 42)
    address = ctypes.c_void_p.from_buffer_copy(callback).value
else:
    import _cffi_backend as cffi

    signature = cffi.new_function_type((), cffi.new_primitive_type("int"))
    callback = cffi.callback(signature, lambda: 42)
    address = int(cffi.cast(cffi.new_primitive_type("uintptr_t"), callback))
if sys.argv[2] == "bug":
    del callback
print(ctypes.CFUNCTYPE(ctypes.c_int)(address)())
