#include "session/asan_options.h"

#include "base/symbols.h"
#include "base/text.h"
#include "lookup/shadow.h"
#include "session/session.h"

enum { ENTRY_BYTES = 64 };

struct asan_switches asan_switches = {ASAN_SWITCH_DEFAULTS};

const char *asan_default_options(void)
{
    const char *(*defaults)(void) = module_address(link_map_first(), "__asan_default_options");
    const char *text = defaults && shadow_is_read ? defaults() : NULL;
    return text ? text : "";
}

static bool is_separator(char letter)
{
    return (uint8_t)letter <= ' ' || letter == ':' || letter == ',';
}

// Moves `*text` past its next KEY=VALUE, and copies the start of that without the value's quotes.
static bool take_entry(const char **text, struct text entry)
{
    const char *at = *text ? *text : "";
    while (*at && is_separator(*at))
        at++;
    if (!*at)
        return false;
    for (bool is_key = true; is_key && !is_separator(*at); at++) {
        text_add_part(&entry, at, 1);
        is_key = *at != '=';
    }
    const char *end = at + (*at == '"' || *at == '\'');
    while (end > at && *end && *end != *at)
        end++;
    bool is_quoted = end > at && *end;
    if (!is_quoted) {
        for (end = at; !is_separator(*end);)
            end++;
    }
    text_add_part(&entry, at + is_quoted, (size_t)(end - at) - is_quoted);
    *text = end + is_quoted;
    return true;
}

bool asan_switch_in(const char *const *texts, size_t count, const char *key, bool is_on)
{
    char entry[ENTRY_BYTES];
    for (size_t i = 0; i < count; i++) {
        for (const char *text = texts[i]; take_entry(&text, TEXT_IN(entry));) {
            const char *value = environment_value((char *[]){entry, NULL}, key);
            if (value)
                is_on = !matches_any_glob(ASAN_OFF, value);
        }
    }
    return is_on;
}

struct asan_switches asan_switches_in(const char *const *texts, size_t count)
{
    static const char *const keys[] = {ASAN_SWITCHES};
    struct asan_switches switches = {ASAN_SWITCH_DEFAULTS};
    uint8_t *each = (uint8_t *)&switches;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        each[i] = asan_switch_in(texts, count, keys[i], each[i]);
    return switches;
}

void asan_read_switches(char *const *environment)
{
    const char *texts[] = {asan_default_options(), environment_value(environment, "ASAN_OPTIONS")};
    asan_switches = asan_switches_in(texts, COUNT_OF(texts));
}

static bool says_more_than_switches(const char *text)
{
    for (char entry[ENTRY_BYTES]; take_entry(&text, TEXT_IN(entry));) {
        if (!matches_any_glob(ASAN_ENTRIES_WITHOUT_REPORTER, entry) &&
            !(session_is_under_afl && matches_any_glob(ASAN_ENTRIES_OF_AFL, entry)))
            return true;
    }
    return false;
}

bool asan_options_need_reporter(char *const *environment)
{
    return says_more_than_switches(asan_default_options()) ||
           says_more_than_switches(environment_value(environment, "ASAN_OPTIONS"));
}
