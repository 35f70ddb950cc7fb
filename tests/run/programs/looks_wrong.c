// Correct code that a careless checker would report.
#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <malloc.h>
#include <printf.h>
#include <wchar.h>

#include "scenario.h"

enum { FAR = 100000 };

// A block that holds the characters of `text`, without a terminator.
static char *unterminated(const char *text)
{
    return memcpy(keep_until_exit(malloc(strlen(text))), text, strlen(text));
}

SCENARIO(search_stops_before_its_bound)
{
    char *key = unterminated("key=1"), copy[8];
    CHECK(memchr(key, '1', FAR) == key + 4);
    CHECK(rawmemchr(key, '=') == key + 3);
    CHECK(memccpy(copy, key, '=', sizeof copy) == copy + 4);
}

SCENARIO(string_ends_before_its_bound)
{
    char *word = keep_until_exit(strdup("word")), copy[64] = "";
    wchar_t *wide = keep_until_exit(wcsdup(L"word"));
    CHECK(strnlen(word, SIZE_MAX) == 4 && wcsnlen(wide, FAR) == 4);
    CHECK(strncmp(word, "word", FAR) == 0 && wcsncmp(wide, L"word", FAR) == 0);
    puts(strncpy(copy, word, sizeof copy));
    puts(strncat(copy, word, 40));
    puts(keep_until_exit(strndup(word, FAR)));
    printf("%.*s\n", FAR, word);
}

SCENARIO(comparison_stops_at_a_difference)
{
    char *tag = unterminated("abc");
    CHECK(strncmp(tag, "abd and more", FAR) < 0);
    CHECK(strncasecmp("ABD and more", tag, FAR) > 0);
}

SCENARIO(bound_stops_before_the_block_ends)
{
    char *tag = unterminated("abc"), copy[8] = "";
    CHECK(strnlen(tag, 3) == 3 && strncmp(tag, "abcdef", 3) == 0);
    printf("%.3s %.*s %.0s|\n", tag, 3, tag, tag + 3);
    printf("%2$.*1$s\n", 3, tag);
    puts(strncat(copy, tag, 3));
    puts(keep_until_exit(strndup(tag, 3)));
}

SCENARIO(nothing_is_copied_at_the_very_end)
{
    char *block = keep_until_exit(malloc(16)), *empty = keep_until_exit(malloc(0));
    memcpy(block + 16, empty, 0);
    memset(empty, 0, 0);
    CHECK(memcmp(block + 16, empty, 0) == 0 && write(1, block + 16, 0) == 0);
    CHECK(snprintf(NULL, 0, "%d", 123) == 3 && snprintf(block + 16, 0, "text") == 4);
}

SCENARIO(structure_is_assigned_to_itself)
{
    char *record = keep_until_exit(calloc(1, 300));
    memcpy(record, record, 300);
}

SCENARIO(copies_touch_without_overlapping)
{
    char *text = strcpy(keep_until_exit(malloc(8)), "abc");
    strcpy(text + 4, text);
    memcpy(text, text + 4, 4);
    memmove(text + 1, text, 7);
    puts(text);
}

SCENARIO(printf_is_given_pointers_that_it_does_not_follow)
{
    char *gone = malloc(8), line[200];
    free(gone);
    errno = ENOENT;
    CHECK(snprintf(line, sizeof line, "%p %%s %m", gone) > 0);
    printf("%s %*d %Lg %hhd %zu %c %s\n", (char *)NULL, 4, 5, 1.5L, 6, (size_t)7, 'x',
           keep_until_exit(strdup("y")));
}

// glibc reads whole aligned words, which reach beyond blocks that end on odd addresses.
SCENARIO(libc_scans_strings_of_every_length)
{
    for (size_t length = 0; length < 200; length++) {
        char *text = memset(calloc(length + 1, 1), '1', length), *copy = strdup(text);
        CHECK(strlen(text) == length && strcmp(text, copy) == 0 && strcoll(text, copy) == 0);
        CHECK(strcasecmp(text, copy) == 0 && memcmp(text, copy, length + 1) == 0);
        CHECK(!strchr(text, 'x') && !strrchr(text, 'x') && !strstr(text, "1x"));
        CHECK(strspn(text, "01") == length && strcspn(text, "xy") == length);
        CHECK(strchrnul(text, 'x') == text + length && fnmatch("*", text, 0) == 0);
        CHECK(strtod(text, NULL) >= 0 && strtok(copy, " ,") == (length ? copy : NULL));
        free(text);
        free(copy);
    }
}

SCENARIO(libc_grows_the_callers_block)
{
    size_t room = 2;
    char *line = malloc(room), *text;
    FILE *input = fmemopen("a line longer than its buffer\n", 30, "r");
    CHECK(getline(&line, &room, input) == 30);
    FILE *output = open_memstream(&text, &room);
    for (int i = 0; i < 1000; i++)
        fputs(line, output);
    CHECK(fclose(input) == 0 && fclose(output) == 0 && strlen(text) == 30000);
    free(line);
    free(text);
}

SCENARIO(data_equals_the_fill_patterns)
{
    for (int value = 0; value < 256; value++)
        free(memset(malloc(21), value, 21));
}

SCENARIO(token_ends_before_its_text)
{
    char *rest;
    puts(strtok(unterminated("key=1"), "="));
    puts(strtok_r(unterminated("key=1"), "=", &rest));
}

static int takes_pointer_and_count(const struct printf_info *info, size_t n, int *types, int *sizes)
{
    if (n > 1)
        types[0] = PA_POINTER, types[1] = PA_INT;
    return 2;
}

static int print_counted(FILE *stream, const struct printf_info *info, const void *const *given)
{
    return fwrite(*(char **)given[0], 1, *(int *)given[1], stream);
}

SCENARIO(conversions_of_its_own)
{
    char *key = unterminated("key"), *word = keep_until_exit(strdup("word"));
    CHECK(register_printf_specifier('S', print_counted, takes_pointer_and_count) == 0);
    CHECK(register_printf_specifier('b', print_counted, takes_pointer_and_count) == 0);
    printf("%s %S %s\n", word, key, 3, word);
    printf("%b %b %s\n", key, 1, key, 2, word);
    CHECK(register_printf_modifier(L"n") > 0);
    CHECK(snprintf(NULL, 0, "%np", key) > 0);
}

SCENARIO(sockets_touch_less_than_they_are_offered)
{
    struct sockaddr_in at = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}},
                       *peer = keep_until_exit(malloc(sizeof *peer));
    socklen_t size = FAR;
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(server, (void *)&at, sizeof at) == 0 && listen(server, 1) == 0);
    CHECK(getsockname(server, (void *)peer, &size) == 0 &&
          connect(client, (void *)peer, size) == 0);
    size = FAR;
    int accepted = accept(server, (void *)peer, &size);
    size = FAR;
    CHECK(getsockopt(accepted, SOL_SOCKET, SO_TYPE, keep_until_exit(malloc(sizeof(int))), &size) ==
          0);

    char *small = keep_until_exit(malloc(1));
    struct msghdr message = {small, FAR, &(struct iovec){small, 4}, 1};
    size = FAR;
    CHECK(write(client, "0123456789ab", 12) == 12 && recv(accepted, small, 4, MSG_TRUNC) == 4);
    CHECK(recvfrom(accepted, small, 4, MSG_TRUNC, (void *)small, &size) == 4);
    CHECK(recvmsg(accepted, &message, MSG_TRUNC) == 4);
}
