#include "intercept/executable.h"

#include "base/os.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_at(long fd, void *to, size_t bytes, size_t offset)
{
    return os(pread64, fd, to, bytes, offset) == (long)bytes;
}

struct name {
    char text[256];
};

static struct name name_at(long fd, size_t offset)
{
    struct name name = {""};
    os(pread64, fd, name.text, sizeof name.text - 1, offset);
    return name;
}

// A sanitizer's runtime is the first library needed, and refuses to run behind another.
static enum executable inspect_needs(long fd, const Elf64_Phdr *dynamic,
                                     const Elf64_Phdr *first_load, bool *may_need_checks)
{
    Elf64_Dyn entries[48] = {0};
    size_t count = smaller(COUNT_OF(entries), dynamic->p_filesz / sizeof *entries);
    if (!read_at(fd, entries, count * sizeof *entries, dynamic->p_offset) || !count ||
        entries[0].d_tag != DT_NEEDED)
        return EXECUTABLE_LOADS_RUNTIME;
    struct name first = {""};
    for (const Elf64_Dyn *each = entries; each < entries + count; each++) {
        *may_need_checks |= each->d_tag == DT_RUNPATH || each->d_tag == DT_RPATH;
        if (each->d_tag == DT_STRTAB)
            first = name_at(fd, each->d_un.d_ptr - first_load->p_vaddr + entries[0].d_un.d_val);
    }
    const char *library = base_name(first.text);
    // With so many libraries that none was read, it may well have a run path.
    *may_need_checks |= matches_any_glob("libredzone.so", library) || !*library;
    return matches_any_glob("lib?san.so*\nlibhwasan.so*\nlibclang_rt.?san*", library)
               ? EXECUTABLE_HAS_SANITIZER
               : EXECUTABLE_LOADS_RUNTIME;
}

static enum executable inspect_elf(long fd, const Elf64_Ehdr *header, bool *may_need_checks)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ARCH_ELF_MACHINE)
        return EXECUTABLE_OTHER_PROCESSOR;
    Elf64_Phdr segments[20] = {0};
    size_t count = smaller(header->e_phnum, COUNT_OF(segments));
    if (!read_at(fd, segments, count * sizeof *segments, header->e_phoff))
        return EXECUTABLE_UNKNOWN;
    const Elf64_Phdr *first[PT_INTERP + 1] = {0};
    while (count--) {
        if (segments[count].p_type < COUNT_OF(first))
            first[segments[count].p_type] = &segments[count];
    }
    if (!first[PT_INTERP])
        return EXECUTABLE_STATIC;
    struct name loader = name_at(fd, first[PT_INTERP]->p_offset);
    if (!matches_any_glob("ld-linux*\nld-lsb*", base_name(loader.text)))
        return EXECUTABLE_OTHER_LIBC;
    if (first[PT_DYNAMIC] && first[PT_LOAD])
        return inspect_needs(fd, first[PT_DYNAMIC], first[PT_LOAD], may_need_checks);
    return EXECUTABLE_LOADS_RUNTIME;
}

enum executable executable_examine(const char *path, bool *may_need_checks)
{
    enum { MOST_INTERPRETERS = 4 };
    union {
        Elf64_Ehdr elf;
        char line[256];
    } start = {0};
    for (int level = 0; level <= MOST_INTERPRETERS; level++) {
        long fd = os(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0)
            return EXECUTABLE_UNKNOWN;
        long length = os(pread64, fd, start.line, sizeof start.line - 1, 0);
        bool is_elf = length >= (long)sizeof start.elf && memcmp(start.line, ELFMAG, SELFMAG) == 0;
        enum executable result =
            is_elf ? inspect_elf(fd, &start.elf, may_need_checks) : EXECUTABLE_UNKNOWN;
        os(close, fd);
        if (length < 3 || memcmp(start.line, "#!", 2) != 0)
            return result;
        start.line[length] = '\0';
        char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        path = interpreter;
    }
    return EXECUTABLE_UNKNOWN;
}

const char *executable_find(const char *name, char *room)
{
    const char *directories = environment_value(environ, "PATH");
    if (base_name(name) != name)
        return name;
    for (const char *next = directories ? directories : "/bin:/usr/bin";; next++) {
        size_t length = strcspn(next, ":");
        struct text text = {room, room + PATH_MAX - 1};
        text_add_part(&text, next, length);
        text_add(&text, length ? "/" : "");
        text_add(&text, name);
        struct stat status = {0};
        if (os(newfstatat, AT_FDCWD, room, &status) == 0 && S_ISREG(status.st_mode) &&
            os(faccessat, AT_FDCWD, room, X_OK) == 0)
            return room;
        next += length;
        if (!*next)
            return name;
    }
}
