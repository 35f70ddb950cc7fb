#include "session/asan_options.h"

#include "base/symbols.h"
#include "base/text.h"
#include "lookup/shadow.h"
#include "session/session.h"

struct asan_switches asan_detects = {
    .use_after_return = true, .containers = true, .mismatches = true};

const char *asan_default_options(void)
{
    struct symbols program = symbols_of(link_map_first());
    const Elf64_Sym *symbol = symbols_find(&program, "__asan_default_options");
    const char *text = symbol && shadow_is_read
                           ? ((const char *(*)(void))(program.bias + symbol->st_value))()
                           : NULL;
    return text ? text : "";
}

static bool last_word_on(bool is_on, const char *key_and_equals, const char *const *texts,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (const char *at = texts[i]; at && *(at = text_after(at, key_and_equals));) {
            char first = at[*at == '"' || *at == '\''];
            is_on = first != '0' && first != 'f' && first != 'n';
        }
    }
    return is_on;
}

bool asan_switch_is_on(const char *key_and_equals, const char *const *texts, size_t count)
{
    return last_word_on(true, key_and_equals, texts, count);
}

bool asan_switch_is_asked_for(const char *key_and_equals, const char *const *texts, size_t count)
{
    return last_word_on(false, key_and_equals, texts, count);
}

void asan_read_switches(char *const *environment)
{
    const char *texts[] = {asan_default_options(), environment_value(environment, "ASAN_OPTIONS")};
    asan_detects = (struct asan_switches){
        asan_switch_is_on("detect_stack_use_after_return=", texts, COUNT_OF(texts)),
        asan_switch_is_on("detect_container_overflow=", texts, COUNT_OF(texts)),
        asan_switch_is_on("alloc_dealloc_mismatch=", texts, COUNT_OF(texts)),
        asan_switch_is_asked_for("check_initialization_order=", texts, COUNT_OF(texts)),
        asan_switch_is_asked_for("strict_init_order=", texts, COUNT_OF(texts)),
    };
}

static bool says_more_than_switches(const char *text)
{
    while (text && *text) {
        size_t length = 0;
        while ((uint8_t)text[length] > ' ' && text[length] != ':' && text[length] != ',')
            length++;
        char entry[64];
        text_add_part(&TEXT_IN(entry), text, length);
        if (length && !matches_any_glob(ASAN_ENTRIES_WITHOUT_REPORTER, entry) &&
            !(session_is_under_afl && matches_any_glob(ASAN_ENTRIES_OF_AFL, entry)))
            return true;
        text += larger(length, 1);
    }
    return false;
}

bool asan_options_need_reporter(char *const *environment)
{
    return says_more_than_switches(asan_default_options()) ||
           says_more_than_switches(environment_value(environment, "ASAN_OPTIONS"));
}
