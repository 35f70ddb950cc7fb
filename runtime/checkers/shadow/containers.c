// Code without built-in checks grows containers without telling us. So they are checked only
// while all C++ beyond the standard library has the checks.
#include "checkers/shadow/containers.h"

#include "base/entry.h"
#include "base/symbols.h"
#include "base/text.h"
#include "lookup/shadow.h"
#include "session/asan_options.h"
#include "session/session.h"

// `redzone cc` names an object file or archive of that sort in the run path of what it links.
static const char *unchecked_part(const struct link_map *module, const struct symbols *symbols)
{
    for (const Elf64_Dyn *entry = module->l_ld; entry->d_tag != DT_NULL; entry++) {
        const char *name = entry->d_tag == DT_RUNPATH || entry->d_tag == DT_RPATH
                               ? text_after(symbols->names + entry->d_un.d_val, "/unchecked-c++/")
                               : "";
        if (*name)
            return name;
    }
    return NULL;
}

static void stop_checking_for(const char *name, char end)
{
    char copy[sizeof session->unchecked_cxx_module.path];
    size_t length = 0;
    while (name[length] && name[length] != end)
        length++;
    text_add_part(&TEXT_IN(copy), name, length);
    session_note_module(&session->unchecked_cxx_module, 1, copy);
    asan_switches.detect_container_overflow = false;
}

static int find_unchecked_cxx(struct dl_phdr_info *info, size_t info_bytes, void *unused)
{
    (void)info_bytes, (void)unused;
    const struct link_map *module = link_map_holding(info->dlpi_phdr);
    if (!module ||
        matches_any_glob("libstdc++.so*\nlibc++.so*\nlibc++abi.so*", base_name(module->l_name)))
        return 0;
    struct symbols symbols = symbols_of(module);
    bool has_checks = module_has_built_in_checks(module);
    const char *part = symbols.names ? unchecked_part(module, &symbols) : NULL;
    if (part)
        stop_checking_for(part, ':');
    // No module grows a container without operator new.
    else if (!has_checks && (module_imports(module, "_Znwm") || module_imports(module, "_ZdlPv")))
        stop_checking_for(module_path(module), '\0');
    return !asan_switches.detect_container_overflow;
}

static bool has_looked;

static bool are_checked(void)
{
    if (unlikely(!has_looked) && asan_switches.detect_container_overflow) {
        has_looked = true;
        dl_iterate_phdr(find_unchecked_cxx, NULL);
    }
    return asan_switches.detect_container_overflow;
}

bool containers_excuse(uintptr_t address)
{
    int8_t *value = shadow_of(address);
    struct slot slot = slot_at(address);
    // A partial granule inside a live block is the end of a container's elements, too.
    bool is_in_block = block_is_live(slot) && address - block_start(slot) < block_size(slot);
    bool is_containers = *value > 0 ? (uint8_t)value[1] == POISON_CONTAINER ||
                                          (is_in_block && (uint8_t)value[1] != POISON_BY_PROGRAM)
                                    : (uint8_t)*value == POISON_CONTAINER;
    if (!is_containers ||
        (asan_switches.detect_container_overflow && !dl_iterate_phdr(find_unchecked_cxx, NULL)))
        return false;
    for (*value++ = 0; (uint8_t)*value == POISON_CONTAINER; value++)
        *value = 0;
    return true;
}

// Makes [low, high) addressable up to `used`. It is part of storage that ends at `end`.
static void set_used(uintptr_t low, uintptr_t high, uintptr_t used, uintptr_t end)
{
    if (low >= high)
        return;
    low = round_down(low, SHADOW_GRANULE);
    high = round_up(high, SHADOW_GRANULE);
    // The last granule may be shared with some other object.
    if (high > end && !shadow_forbids(end))
        high -= SHADOW_GRANULE;
    used = smaller(larger(used, low), high);
    uintptr_t unused = round_up(used, SHADOW_GRANULE);
    shadow_allow(low, used - low);
    shadow_fill(unused, high - unused, POISON_CONTAINER);
}

static NOINLINE void move_end_of_use(uintptr_t old_used, uintptr_t used, uintptr_t end)
{
    // Once they are not checked, poison from before is still removed.
    if (are_checked() || used > old_used)
        set_used(smaller(old_used, used), larger(old_used, used), are_checked() ? used : end, end);
}

ENTRY(void, __sanitizer_annotate_contiguous_container, uintptr_t start, uintptr_t end,
      uintptr_t old_used, uintptr_t used)
{
    enum { FEW_GRANULES = 4 * SHADOW_GRANULE };
    (void)start;
    uintptr_t at = round_down(smaller(old_used, used), SHADOW_GRANULE);
    uintptr_t high = round_up(larger(old_used, used), SHADOW_GRANULE);
    if (unlikely(high - at > FEW_GRANULES || high > end || !has_looked ||
                 !asan_switches.detect_container_overflow)) {
        move_end_of_use(old_used, used, end);
        return;
    }
    // Most calls are for one element.
    for (; at < high; at += SHADOW_GRANULE) {
        uint8_t inside = used - at < SHADOW_GRANULE ? used - at : 0;
        *shadow_of(at) = (int8_t)(used > at ? inside : POISON_CONTAINER);
    }
}

ENTRY(void, __sanitizer_annotate_double_ended_contiguous_container, uintptr_t start, uintptr_t end,
      uintptr_t old_first, uintptr_t old_used, uintptr_t first, uintptr_t used)
{
    if (!are_checked()) {
        set_used(start, end, end, end);
    } else if (old_first == first && old_first != old_used && first != used) {
        set_used(smaller(old_used, used), larger(old_used, used), used, end);
    } else {
        // Only whole granules can be poisoned in front.
        uintptr_t front = round_up(start, SHADOW_GRANULE);
        uintptr_t kept = larger(round_down(first, SHADOW_GRANULE), front);
        bool moves_front_only = old_used == used && old_first != old_used && first != used;
        if (moves_front_only) {
            front = larger(front, round_down(smaller(old_first, first), SHADOW_GRANULE));
            set_used(first, old_first, used, end);
        } else {
            set_used(start, end, first == used ? start : used, end);
        }
        if (first != used && front < kept)
            shadow_fill(front, kept - front, POISON_CONTAINER);
    }
}

// The copy goes unchecked until its container next changes.
ENTRY(void, __sanitizer_copy_contiguous_container_annotations, uintptr_t from, uintptr_t from_end,
      uintptr_t to, uintptr_t to_end)
{
    (void)from, (void)from_end;
    set_used(to, to_end, to_end, to_end);
}

ENTRY(uintptr_t, __sanitizer_double_ended_contiguous_container_find_bad_address, uintptr_t start,
      uintptr_t first, uintptr_t used, uintptr_t end)
{
    if (!are_checked())
        return 0;
    uintptr_t bad = shadow_first_forbidden(first, used - first);
    uintptr_t checked_end =
        end % SHADOW_GRANULE && !shadow_forbids(end) ? round_down(end, SHADOW_GRANULE) : end;
    for (uintptr_t at = round_up(start, SHADOW_GRANULE);
         !bad && at < round_down(first, SHADOW_GRANULE); at++)
        bad = shadow_forbids(at) ? 0 : at;
    for (uintptr_t at = used; !bad && at < checked_end; at++)
        bad = shadow_forbids(at) ? 0 : at;
    return bad;
}

ENTRY(uintptr_t, __sanitizer_contiguous_container_find_bad_address, uintptr_t start, uintptr_t used,
      uintptr_t end)
{
    return redzone__sanitizer_double_ended_contiguous_container_find_bad_address(start, start, used,
                                                                                 end);
}

ENTRY(int, __sanitizer_verify_contiguous_container, uintptr_t start, uintptr_t used, uintptr_t end)
{
    return !redzone__sanitizer_contiguous_container_find_bad_address(start, used, end);
}

ENTRY(int, __sanitizer_verify_double_ended_contiguous_container, uintptr_t start, uintptr_t first,
      uintptr_t used, uintptr_t end)
{
    return !redzone__sanitizer_double_ended_contiguous_container_find_bad_address(start, first,
                                                                                  used, end);
}
