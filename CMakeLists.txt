cmake_minimum_required(VERSION 3.18)
project(redzone C ASM)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

set(generated ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB abi_sources CONFIGURE_DEPENDS src/redzone/abi/*.py)
add_custom_command(
    OUTPUT ${generated}/abi.h ${generated}/libc_interceptors.c ${generated}/newer_functions.ld
    COMMAND ${Python_EXECUTABLE} -B -m redzone.abi ${generated}
    WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/src
    DEPENDS ${abi_sources}
    VERBATIM)

include_directories(runtime ${generated})
add_compile_definitions(_GNU_SOURCE)

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime/*.c)
list(FILTER runtime_sources EXCLUDE REGEX "/runtime/programs/[^/]+$")
add_library(redzone SHARED ${runtime_sources} ${generated}/abi.h ${generated}/libc_interceptors.c)
set_target_properties(redzone PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
option(CHECKING "Assert the runtime's own invariants" OFF)
if(CHECKING)
    target_compile_definitions(redzone PRIVATE CHECKING_BUILD)
else()
    set_target_properties(redzone PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()
target_compile_options(redzone PRIVATE
    -Wall -Wextra
    # So that nothing is reached past the layers without its header.
    -Werror=implicit-function-declaration
    -O2
    # Stacks, C++ exceptions and thread cancellation all pass through the runtime's frames.
    -fasynchronous-unwind-tables
    # A loop over a block must not become a call to the checking memset.
    -fno-builtin
    # Old glibc headers define stat and its kin inline, which clashes with intercepting them.
    -D__NO_INLINE__
    -fno-strict-aliasing -fno-stack-protector -fno-plt -U_FORTIFY_SOURCE)
# It runs between any two of the program's instructions, and saves only the general registers.
set_source_files_properties(runtime/checkers/inserted/slow_path.c PROPERTIES
    COMPILE_OPTIONS "-mgeneral-regs-only;-fno-lto")
# Bound at load time: lazy binding needs more stack than a signal handler may have.
target_link_options(redzone PRIVATE -Wl,-z,now,-z,defs,-z,nodelete,--hash-style=gnu
    ${generated}/newer_functions.ld)
# Before glibc 2.34, these have some of the functions that the runtime calls or passes calls on to.
target_link_libraries(redzone PRIVATE -Wl,--no-as-needed pthread dl)

# The part of the runtime that Python calls too, without the interceptors.
add_library(redzone_probe SHARED
    runtime/intercept/executable.c runtime/heap/cgroup.c
    runtime/base/digest.c runtime/base/proc_files.c runtime/base/text.c)
add_dependencies(redzone_probe redzone)

add_library(redzone_checks SHARED runtime/programs/sanitizer_names.c)
target_link_libraries(redzone_checks PRIVATE redzone dl)
target_link_options(redzone_checks PRIVATE -Wl,-z,now,-z,defs,-z,nodelete)
set_target_properties(redzone_checks PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

# What `redzone cc` links against in a library's place; see scripts/link_stub.py.
function(add_link_stub library names)
    set(script ${CMAKE_SOURCE_DIR}/scripts/link_stub.py)
    set(source ${generated}/${library}_stub.s)
    add_custom_command(
        OUTPUT ${source}
        COMMAND ${Python_EXECUTABLE} ${script} ${CMAKE_READELF} $<TARGET_FILE:${library}> ${names}
            ${source}
        DEPENDS ${library} ${script}
        VERBATIM)
    add_library(${library}_stub SHARED ${source})
    set_target_properties(${library}_stub PROPERTIES NO_SONAME ON LINKER_LANGUAGE C)
    target_link_options(${library}_stub PRIVATE -nostdlib -s -Wl,-soname,lib${library}.so)
    install(TARGETS ${library}_stub LIBRARY DESTINATION redzone/lib)
endfunction()
# Of libc's functions only the allocator's, which keep a static allocator out of the program. The
# rest would tell `configure` that the compiler's glibc has them, or that they need no -lpthread.
add_link_stub(redzone "redzone.*|_Z.*|__.*san.*|(__libc_)?([mcv]|re|pv|aligned_)alloc|.*memalign|(__libc_)?free|malloc_usable_size")
add_link_stub(redzone_checks ".*")

# A copy takes the place of each enabled program. Without symbols, so that a debugger's breakpoint
# on `main` waits for the program's own.
add_executable(launcher
    runtime/programs/launcher.c runtime/session/reporter_command.c
    runtime/base/os.c runtime/base/text.c)
add_dependencies(launcher redzone)
target_link_libraries(launcher PRIVATE dl)
target_compile_options(launcher PRIVATE -Wall -Wextra -ffunction-sections -fdata-sections)
target_link_options(launcher PRIVATE -s -Wl,--gc-sections)

add_executable(command runtime/programs/command.c runtime/programs/interpreter.c)
target_compile_options(command PRIVATE -Wall -Wextra)
target_link_options(command PRIVATE -s)

install(TARGETS redzone redzone_checks redzone_probe LIBRARY DESTINATION redzone/lib)
install(TARGETS launcher RUNTIME DESTINATION redzone/lib)
if(SKBUILD)
    foreach(name redzone redzone-cc redzone-c++)
        install(PROGRAMS $<TARGET_FILE:command> DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${name})
    endforeach()
    install(PROGRAMS scripts/redzone-python DESTINATION ${SKBUILD_SCRIPTS_DIR}
        RENAME .redzone-python)
endif()
