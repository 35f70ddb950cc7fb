#include "heap/other_allocators.h"

#include "base/os.h"
#include "base/scopes.h"
#include "base/symbols.h"
#include "base/text.h"
#include "lookup/slots.h"
#include "stacks/imports.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

bool program_replaces_operators;

static bool is_called_by_name(const struct symbols *allocator)
{
    static const char OWN_NAMES[] =
        "?allocx\nsdallocx\ntc_*\nmi_*alloc*\nmi_free*\nmi_new*\nmi_usable_size\n"
        "free_*sized\n*cfree\nreallocf\nmalloc_size";
    for (const struct link_map *module = link_map_first(); module; module = module->l_next) {
        struct symbols user = symbols_of(module);
        for (uint32_t i = 1; user.hash && i < user.hash->first_defined; i++) {
            const char *name = user.names + user.table[i].st_name;
            // nallocx only does arithmetic.
            if (*name != 'n' && matches_any_glob(OWN_NAMES, name) && symbols_find(allocator, name))
                return true;
        }
    }
    return false;
}

static bool defines_an_operator(const struct symbols *symbols)
{
    static const char *const names[] = {"_Znwm",
                                        "_Znam",
                                        "_ZdlPv",
                                        "_ZdaPv",
                                        "_ZdlPvm",
                                        "_ZnwmSt11align_val_t",
                                        "_ZnwmRKSt9nothrow_t"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (symbols_find(symbols, names[i]))
            return true;
    }
    return false;
}

// An allocator's own gives way with its malloc.
static bool replaces_operators(const struct link_map *module)
{
    struct symbols symbols = symbols_of(module);
    return defines_an_operator(&symbols) &&
           (!module->l_prev || !(symbols_find(&symbols, "malloc") ||
                                 symbols_find(&symbols, "_ZSt15set_new_handlerPFvvE") ||
                                 matches_any_glob("libc++.so*", base_name(module->l_name))));
}

static void *first_definition(const struct scope *scope, const char *name)
{
    for (size_t i = 0; i < scope->count; i++) {
        void *address = module_address(scope->modules[i], name);
        if (address)
            return address;
    }
    return NULL;
}

static bool an_opened_module_replaces_new(void)
{
    for (const struct link_map *module = link_map_first(); module; module = module->l_next) {
        if (span_at((uintptr_t)module) && module_symbol(module, "_Znwm") &&
            replaces_operators(module))
            return true;
    }
    return false;
}

static void bind_operators(const struct link_map *module, const struct scope *scope)
{
    struct import import;
    for (size_t i = 0; (import = imports_find(module, "_Znwm*\n_Znam*\n_ZdlPv*\n_ZdaPv*", i)).slot;
         i++) {
        void *function = first_definition(scope, import.name);
        if (function)
            imports_redirect(import.slot, function);
    }
}

// Everything that one dlopen loads is bound at once, as the first of its constructors is about to
// run: what that allocates may be released by any of them.
void restore_replaced_operators(const struct link_map *loaded)
{
    if (program_replaces_operators || !an_opened_module_replaces_new())
        return;
    struct scope scope;
    scope_find(&scope, loaded);
    const struct link_map *definer = link_map_holding(first_definition(&scope, "_Znwm"));
    if (!definer || !replaces_operators(definer))
        return;
    // A C++ library in the global scope comes first natively too.
    void *global = dlsym(RTLD_NEXT, "_Znwm");
    dlerror();
    if (global && link_map_holding(global) != definer)
        return;
    for (const struct link_map *module = scope.modules[0]; module; module = module->l_next) {
        if (scope_has(&scope, module))
            bind_operators(module, &scope);
    }
}

bool other_allocator_is_called(void)
{
    for (const struct link_map *module = link_map_first(); module; module = module->l_next) {
        struct symbols symbols = symbols_of(module);
        if (symbols_find(&symbols, "malloc") && !symbols_find(&symbols, "gnu_get_libc_version") &&
            module != link_map_holding(&root) && is_called_by_name(&symbols))
            return true;
        program_replaces_operators |= replaces_operators(module);
    }
    return false;
}

bool malloc_is_ours(void)
{
    if (in_runtime((uintptr_t)malloc))
        return true;
    void *volatile probe = malloc(1);
    bool is_ours = span_at((uintptr_t)probe);
    free(probe);
    return is_ours;
}

void redirect_libc_allocator(void)
{
    static const char *const names[] = {
        "malloc",        "calloc",         "realloc",        "free",        "memalign",
        "aligned_alloc", "posix_memalign", "valloc",         "pvalloc",     "malloc_usable_size",
        "__libc_malloc", "__libc_calloc",  "__libc_realloc", "__libc_free", "__libc_memalign",
        "__libc_valloc", "__libc_pvalloc"};
    const struct link_map *module =
        link_map_holding(symbols_next_definition("gnu_get_libc_version"));
    if (!module)
        return;
    struct symbols libc = symbols_of(module), ours = symbols_of(link_map_holding(&root));
    // The symbol table is in the first segment, which holds code too on some processors.
    const Elf64_Phdr *segment =
        (const void *)(libc.bias + ((const Elf64_Ehdr *)libc.bias)->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if ((uintptr_t)libc.names - libc.bias > segment->p_memsz ||
        os(mprotect, libc.bias, segment->p_memsz, protection | PROT_WRITE) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Elf64_Sym *theirs = symbols_find(&libc, names[i]);
        if (theirs)
            theirs->st_value = ours.bias + symbols_find(&ours, names[i])->st_value - libc.bias;
    }
    os(mprotect, libc.bias, segment->p_memsz, protection);
}
