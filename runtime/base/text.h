// Strings without stdio or the locale, which may allocate or lock.
#pragma once

#include "base/common.h"

// Always terminated; what does not fit is dropped.
struct text {
    char *next, *last;
};

#define TEXT_IN(array) ((struct text){array, (array) + sizeof(array) - 1})

void text_add(struct text *text, const char *string);
void text_add_part(struct text *text, const char *string, size_t most);
// Knows %s, and %d, %u and %x with or without l. No number is negative.
void text_format(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Moves `*text` past the digits.
uint64_t text_take_number(const char **text, unsigned base);
// What follows the first `marker` in `text`; "" if there is none.
const char *text_after(const char *text, const char *marker);

uint64_t hash_of(const char *string);  // never 0
const char *base_name(const char *path);
// `globs` has one pattern a line, with * and ? as wildcards.
bool matches_any_glob(const char *globs, const char *name);
size_t environment_count(char *const *environment);
// The entry NAME=VALUE of an environment, or NULL.
char **environment_entry(char *const *environment, const char *name);
const char *environment_value(char *const *environment, const char *name);
