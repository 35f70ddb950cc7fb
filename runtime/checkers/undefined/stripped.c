// The code is x86-64's. On other processors nothing matches.
#include "checkers/undefined/stripped.h"

#include "checkers/undefined/names.h"
#include "stacks/modules.h"

#include <string.h>

// Only the question's function refers to this.
static const char COMPLAINT[] = "((0 && \"Invalid arguments passed to " MONITOR_QUESTION;

enum { LEA = 0x8d, RETURN = 0xc3, MOST_BETWEEN = 3 };

static const Elf64_Ehdr *file;
static struct segments segments;
static Elf64_Sym question, monitor;

static const uint8_t *content_of(const Elf64_Phdr *segment)
{
    return (const uint8_t *)file + segment->p_offset;
}

static int32_t number_at(const uint8_t *place)
{
    int32_t number;
    __builtin_memcpy(&number, place, sizeof number);
    return number;
}

static uintptr_t find_complaint(void)
{
    FOR_EACH_SEGMENT (each, segments) {
        const uint8_t *found = each->p_type == PT_LOAD ? memmem(content_of(each), each->p_filesz,
                                                                COMPLAINT, sizeof COMPLAINT - 1)
                                                       : NULL;
        if (found)
            return each->p_vaddr + (found - content_of(each));
    }
    return 0;
}

// Where in the segment an instruction takes that address; 0 if none does.
static uintptr_t find_reference(const Elf64_Phdr *code, uintptr_t address)
{
    const uint8_t *bytes = content_of(code);
    for (size_t i = 0; i + 6 <= code->p_filesz; i++) {
        if (bytes[i] == LEA && code->p_vaddr + i + 6 + number_at(bytes + i + 2) == address)
            return code->p_vaddr + i;
    }
    return 0;
}

// The size of a function that is `start`, `operand_bytes` more and a return; 0 for any other.
static size_t size_if_only(const Elf64_Phdr *code, uintptr_t function, const char *start,
                           size_t operand_bytes)
{
    if (function < code->p_vaddr || function + 16 > code->p_vaddr + code->p_filesz)
        return 0;
    const uint8_t *bytes = content_of(code) + (function - code->p_vaddr);
    size_t skipped = memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;  // endbr64
    size_t length = strlen(start), last = skipped + length + operand_bytes;
    return memcmp(bytes + skipped, start, length) == 0 && bytes[last] == RETURN ? last + 1 : 0;
}

static uintptr_t function_number(const Elf64_Phdr *index, size_t number)
{
    return index->p_vaddr + number_at(content_of(index) + 12 + 8 * number);
}

// Just before the question come a function that stores its argument, and the empty monitor.
static void search_before(const Elf64_Phdr *code, const Elf64_Phdr *index, uintptr_t reference)
{
    size_t count = (index->p_filesz - 12) / 8, holder = 0;
    while (holder + 1 < count && function_number(index, holder + 1) <= reference)
        holder++;
    for (size_t back = 1; back <= MOST_BETWEEN && back < holder; back++) {
        uintptr_t function = function_number(index, holder - back);
        size_t bytes = size_if_only(code, function, "", 0);
        if (bytes &&
            size_if_only(code, function_number(index, holder - back - 1), "\x48\x89\x3d", 4)) {
            question.st_value = function_number(index, holder);
            monitor = (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_WEAK, STT_FUNC),
                                  .st_value = function,
                                  .st_size = bytes};
        }
    }
}

void stripped_ubsan_search(const Elf64_Ehdr *executable)
{
    file = executable;
    segments = (struct segments){(const void *)((const char *)file + file->e_phoff), file->e_phnum};
    const Elf64_Phdr *index = NULL;
    FOR_EACH_SEGMENT (each, segments) {
        if (each->p_type == PT_GNU_EH_FRAME && each->p_filesz > 12)
            index = each;
    }
    uintptr_t complaint = index ? find_complaint() : 0;
    FOR_EACH_SEGMENT (each, segments) {
        bool is_code = each->p_type == PT_LOAD && each->p_flags & PF_X;
        uintptr_t reference = complaint && is_code ? find_reference(each, complaint) : 0;
        if (reference)
            search_before(each, index, reference);
    }
}

const Elf64_Sym *stripped_ubsan_symbol(const char *name)
{
    if (!monitor.st_value)
        return NULL;
    if (strcmp(name, MONITOR_QUESTION) == 0)
        return &question;
    return strcmp(name, "__ubsan_on_report") == 0 ? &monitor : NULL;
}
