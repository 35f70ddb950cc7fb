#include "checkers/undefined/names.h"

#include "base/os.h"
#include "checkers/undefined/stripped.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

// Every sanitizer's runtime has a weak reference to this, which no way of linking hides.
#define SIGN_OF_RUNTIME "__sanitizer_symbolize_flush"

// The executable's own table of symbols, in a mapping of its file.
static const Elf64_Sym *first, *end;
static const char *names;
static size_t names_bytes;

static bool is_inside(const Elf64_Shdr *section, size_t file_bytes)
{
    return section->sh_offset <= file_bytes && section->sh_size <= file_bytes - section->sh_offset;
}

static void read_executable(void)
{
    long fd = os(openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    size_t bytes = os(lseek, fd, 0, SEEK_END);
    long file = os(mmap, 0, bytes, PROT_READ, MAP_PRIVATE, fd);
    os(close, fd);
    const Elf64_Ehdr *header = (const void *)file;
    // Under `ld.so PROGRAM`, the file is the loader's.
    if (file < 0 || link_map_first()->l_addr + header->e_entry != getauxval(AT_ENTRY) ||
        header->e_shoff > bytes || header->e_shnum * sizeof(Elf64_Shdr) > bytes - header->e_shoff)
        return;
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);
    for (const Elf64_Shdr *each = sections; each < sections + header->e_shnum; each++) {
        if (each->sh_type != SHT_SYMTAB || each->sh_link >= header->e_shnum ||
            !is_inside(each, bytes) || !is_inside(&sections[each->sh_link], bytes))
            continue;
        first = (const void *)(file + each->sh_offset);
        end = first + each->sh_size / sizeof *first;
        names = (const char *)(file + sections[each->sh_link].sh_offset);
        names_bytes = sections[each->sh_link].sh_size;
    }
    if (!ubsan_symbol(link_map_first(), MONITOR_QUESTION))
        stripped_ubsan_search(header);
}

bool ubsan_look_into_program(void)
{
    const struct link_map *program = link_map_first();
    if (module_symbol(program, MONITOR_QUESTION) || !module_imports(program, SIGN_OF_RUNTIME))
        return true;
    read_executable();
    // The other sanitizers replace malloc.
    return ubsan_symbol(program, MONITOR_QUESTION) || module_symbol(program, "malloc");
}

const Elf64_Sym *ubsan_symbol(const struct link_map *module, const char *name)
{
    for (const Elf64_Sym *each = first; !module->l_prev && each < end; each++) {
        if (each->st_shndx != SHN_UNDEF && each->st_name < names_bytes &&
            __builtin_strcmp(names + each->st_name, name) == 0)
            return each;
    }
    const Elf64_Sym *recognised = module->l_prev ? NULL : stripped_ubsan_symbol(name);
    return recognised ? recognised : module_symbol(module, name);
}

void *ubsan_function(const struct link_map *module, const char *name)
{
    const Elf64_Sym *symbol = ubsan_symbol(module, name);
    return symbol ? (void *)(module->l_addr + symbol->st_value) : NULL;
}

bool ubsan_is_overridden(const struct link_map *module, const char *name)
{
    const Elf64_Sym *symbol = ubsan_symbol(module, name);
    return symbol && ELF64_ST_BIND(symbol->st_info) != STB_WEAK;
}
