// usage: libc_calls fit|over|freed [NAME]
//
// Each CALL passes a 13-character heap block (`b`, or `w` if wide) to one libc function, which then
// touches `n` characters of it: all 13, or 14 in mode `over`. The 14th lies in the block's
// alignment slack, where no guard page can see it. With no NAME, every call is made.
#include <stdarg.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <wchar.h>

#include "testing.h"

enum { SIZE = 13, ROOM = 64 };

static char *b, text[ROOM], out[ROOM], *printed;  // `text` is n characters with its terminator.
static wchar_t *w, wtext[ROOM], wout[ROOM];
static char longer[] = "aaaaaaaaaaaaaaaaaaaaaaaa";
static wchar_t wlonger[] = L"aaaaaaaaaaaaaaaaaaaaaaaa";
static size_t n;
static int peer, file;
static FILE *stream;
static volatile intptr_t result;

static struct call {
    const char *name;
    void (*make)(int, ...);
} calls[256];
static int call_count;

// The calls that take a va_list find `text` in `list`, followed by `b`.
#define CALL(name, ...)                                          \
    static void call_##name(int unused, ...)                     \
    {                                                            \
        va_list list;                                            \
        va_start(list, unused);                                  \
        __VA_ARGS__;                                             \
        va_end(list);                                            \
    }                                                            \
    __attribute__((constructor)) static void add_##name(void)    \
    {                                                            \
        calls[call_count++] = (struct call){#name, call_##name}; \
    }
#define IOV (&(struct iovec){b, n})
#define MESSAGE (&(struct msghdr){.msg_iov = IOV, .msg_iovlen = 1})

// What _FORTIFY_SOURCE calls; the headers declare these only when it is on.
extern void __memcpy_chk(void *, const void *, size_t, size_t);
extern void __memmove_chk(void *, const void *, size_t, size_t);
extern void __mempcpy_chk(void *, const void *, size_t, size_t);
extern void __memset_chk(void *, int, size_t, size_t);
extern void __explicit_bzero_chk(void *, size_t, size_t);
extern void __strcpy_chk(char *, const char *, size_t);
extern void __stpcpy_chk(char *, const char *, size_t);
extern void __strcat_chk(char *, const char *, size_t);
extern void __strncpy_chk(char *, const char *, size_t, size_t);
extern void __stpncpy_chk(char *, const char *, size_t, size_t);
extern void __strncat_chk(char *, const char *, size_t, size_t);
extern wchar_t *__wmemcpy_chk(wchar_t *, const wchar_t *, size_t, size_t);
extern wchar_t *__wmemmove_chk(wchar_t *, const wchar_t *, size_t, size_t);
extern wchar_t *__wmemset_chk(wchar_t *, wchar_t, size_t, size_t);
extern wchar_t *__wcscpy_chk(wchar_t *, const wchar_t *, size_t);
extern wchar_t *__wcscat_chk(wchar_t *, const wchar_t *, size_t);
extern wchar_t *__wcsncpy_chk(wchar_t *, const wchar_t *, size_t, size_t);
extern int __sprintf_chk(char *, int, size_t, const char *, ...);
extern int __snprintf_chk(char *, size_t, int, size_t, const char *, ...);
extern int __vsprintf_chk(char *, int, size_t, const char *, va_list);
extern int __vsnprintf_chk(char *, size_t, int, size_t, const char *, va_list);
extern int __printf_chk(int, const char *, ...);
extern int __fprintf_chk(FILE *, int, const char *, ...);
extern int __vfprintf_chk(FILE *, int, const char *, va_list);
extern char *__fgets_chk(char *, size_t, int, FILE *);
extern size_t __fread_chk(void *, size_t, size_t, size_t, FILE *);
extern ssize_t __read_chk(int, void *, size_t, size_t);
extern ssize_t __pread_chk(int, void *, size_t, off_t, size_t);
extern ssize_t __recv_chk(int, void *, size_t, size_t, int);
extern ssize_t __recvfrom_chk(int, void *, size_t, size_t, int, void *, void *);

// clang-format off
CALL(memcpy_to, memcpy(b, text, n))
CALL(memcpy_from, memcpy(out, b, n))
CALL(memmove_to, memmove(b, text, n))
CALL(memmove_from, memmove(out, b, n))
CALL(mempcpy, mempcpy(b, text, n))
CALL(memccpy, memccpy(b, text, 'z', n))
CALL(memset, memset(b, 0, n))
CALL(bzero, bzero(b, n))
CALL(explicit_bzero, explicit_bzero(b, n))
CALL(memcmp, result = memcmp(text, b, n))
CALL(memchr, result = (intptr_t)memchr(b, 'z', n))
CALL(memrchr, result = (intptr_t)memrchr(b, 'z', n))
CALL(memmem, result = (intptr_t)memmem(b, n, "zz", 2))

CALL(strcpy_to, strcpy(b, text))
CALL(strcpy_from, strcpy(out, b))
CALL(stpcpy, stpcpy(b, text))
CALL(strncpy_padding, strncpy(b, "a", n))
CALL(strncpy_from, strncpy(out, b, n))
CALL(stpncpy, stpncpy(b, text, n))
CALL(strcat_to, b[0] = 0; strcat(b, text))
CALL(strcat_from, out[0] = 0; strcat(out, b))
CALL(strncat, b[0] = 0; strncat(b, longer, n - 1))
CALL(strlen, result = strlen(b))
CALL(strnlen, result = strnlen(b, n))
CALL(strcmp, result = strcmp(b, longer))
CALL(strncmp, result = strncmp(longer, b, n))
CALL(strcasecmp, result = strcasecmp(b, longer))
CALL(strncasecmp, result = strncasecmp(b, longer, n))
CALL(strchr, result = (intptr_t)strchr(b, 'z'))
CALL(strrchr, result = (intptr_t)strrchr(b, 'a'))
CALL(strstr, result = (intptr_t)strstr(b, "zz"))
CALL(strspn, result = strspn(b, "a"))
CALL(strcspn, result = strcspn(b, "z"))
CALL(strpbrk, result = (intptr_t)strpbrk(b, "yz"))
CALL(strtok, result = !!strtok(b, "z"))
CALL(strdup, free(strdup(b)))
CALL(strndup, free(strndup(b, n)))

CALL(wmemcpy, wmemcpy(w, wtext, n))
CALL(wmemmove, wmemmove(wout, w, n))
CALL(wmemset, wmemset(w, 0, n))
CALL(wmemcmp, result = wmemcmp(w, wtext, n))
CALL(wmemchr, result = (intptr_t)wmemchr(w, L'z', n))
CALL(wcscpy, wcscpy(w, wtext))
CALL(wcsncpy, wcsncpy(w, L"a", n))
CALL(wcscat, w[0] = 0; wcscat(w, wtext))
CALL(wcsncat, w[0] = 0; wcsncat(w, wlonger, n - 1))
CALL(wcslen, result = wcslen(w))
CALL(wcsnlen, result = wcsnlen(w, n))
CALL(wcscmp, result = wcscmp(w, wlonger))
CALL(wcsncmp, result = wcsncmp(w, wlonger, n))
CALL(wcschr, result = (intptr_t)wcschr(w, L'z'))
CALL(wcsdup, free(wcsdup(w)))

CALL(sprintf, sprintf(b, "%s", text))
CALL(snprintf, snprintf(b, n, "%s", longer))
CALL(vsprintf, vsprintf(b, "%s", list))
CALL(vsnprintf, vsnprintf(b, n, "%s", list))
CALL(swprintf, swprintf(w, n, L"%ls", wtext))
CALL(printf, printf("%d %f %s\n", 1, 2.0, b))
CALL(printf_format, printf(b))
CALL(printf_precision, printf("%.*s\n", (int)n, b))
CALL(printf_positional, printf("%2$s %1$d\n", 1, b))
CALL(printf_wide_string, printf("%ls\n", w))
CALL(fprintf, fprintf(stream, "%Lf %-20s", 1.0L, b))
CALL(dprintf, dprintf(file, "%s", b))
CALL(vfprintf, vfprintf(stream, "%s%s", list))
CALL(asprintf, asprintf(&printed, "%s", b))

CALL(puts, puts(b))
CALL(fputs, fputs(b, stream))
CALL(fgets, fgets(b, n, stream))
CALL(fread, fread(b, 1, n, stream))
CALL(fwrite, fwrite(b, n, 1, stream))

CALL(read, CHECK(read(peer, b, n) == n))
CALL(pread, CHECK(pread(file, b, n, 0) == n))
CALL(pread64, CHECK(pread64(file, b, n, 0) == n))
CALL(readv, CHECK(readv(peer, IOV, 1) == n))
CALL(write, CHECK(write(peer, b, n) == n))
CALL(pwrite, CHECK(pwrite(file, b, n, 0) == n))
CALL(writev, CHECK(writev(peer, IOV, 1) == n))
CALL(recv, CHECK(recv(peer, b, n, 0) == n))
CALL(recv_truncating, CHECK(recv(peer, b, n, MSG_TRUNC) == n))
CALL(getsockopt, getsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, b, &(socklen_t){n}))
CALL(recvfrom, CHECK(recvfrom(peer, b, n, 0, NULL, NULL) == n))
CALL(recvmsg, CHECK(recvmsg(peer, MESSAGE, 0) == n))
CALL(send, CHECK(send(peer, b, n, 0) == n))
CALL(sendto, CHECK(sendto(peer, b, n, 0, NULL, 0) == n))
CALL(sendmsg, CHECK(sendmsg(peer, MESSAGE, 0) == n))

CALL(memcpy_chk, __memcpy_chk(b, text, n, SIZE))
CALL(memmove_chk, __memmove_chk(out, b, n, ROOM))
CALL(mempcpy_chk, __mempcpy_chk(b, text, n, SIZE))
CALL(memset_chk, __memset_chk(b, 0, n, SIZE))
CALL(explicit_bzero_chk, __explicit_bzero_chk(b, n, SIZE))
CALL(strcpy_chk, __strcpy_chk(b, text, SIZE))
CALL(stpcpy_chk, __stpcpy_chk(b, text, SIZE))
CALL(strcat_chk, b[0] = 0; __strcat_chk(b, text, SIZE))
CALL(strncpy_chk, __strncpy_chk(b, text, n, SIZE))
CALL(stpncpy_chk, __stpncpy_chk(b, text, n, SIZE))
CALL(strncat_chk, b[0] = 0; __strncat_chk(b, longer, n - 1, SIZE))
CALL(wmemcpy_chk, __wmemcpy_chk(w, wtext, n, SIZE))
CALL(wmemmove_chk, __wmemmove_chk(w, wtext, n, SIZE))
CALL(wmemset_chk, __wmemset_chk(w, 0, n, SIZE))
CALL(wcscpy_chk, __wcscpy_chk(w, wtext, SIZE))
CALL(wcscat_chk, w[0] = 0; __wcscat_chk(w, wtext, SIZE))
CALL(wcsncpy_chk, __wcsncpy_chk(w, wtext, n, SIZE))
CALL(sprintf_chk, __sprintf_chk(b, 1, SIZE, "%s", text))
CALL(snprintf_chk, __snprintf_chk(b, n, 1, SIZE, "%s", text))
CALL(vsprintf_chk, __vsprintf_chk(b, 1, SIZE, "%s", list))
CALL(vsnprintf_chk, __vsnprintf_chk(b, n, 1, SIZE, "%s", list))
CALL(printf_chk, __printf_chk(1, "%s\n", b))
CALL(fprintf_chk, __fprintf_chk(stream, 1, "%s", b))
CALL(vfprintf_chk, __vfprintf_chk(stream, 1, "%s%s", list))
CALL(fgets_chk, __fgets_chk(b, SIZE, n, stream))
CALL(fread_chk, __fread_chk(b, SIZE, 1, n, stream))
CALL(read_chk, __read_chk(peer, b, n, SIZE))
CALL(pread_chk, __pread_chk(file, b, n, 0, SIZE))
CALL(recv_chk, __recv_chk(peer, b, n, SIZE, 0))
CALL(recvfrom_chk, __recvfrom_chk(peer, b, n, SIZE, 0, NULL, NULL))
// clang-format on

static void release_blocks(void)
{
    free(b), free(w);  // <- freed
}

static void make_call(const struct call *call, const char *mode)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && (stream = tmpfile()));
    peer = ends[0];
    file = fileno(stream);
    CHECK(write(ends[1], longer, sizeof longer) > 0 && pwrite(file, longer, sizeof longer, 0) > 0);

    n = strcmp(mode, "over") == 0 ? SIZE + 1 : SIZE;
    memset(text, 'a', n - 1);
    wmemset(wtext, L'a', n - 1);
    b = malloc(SIZE), w = malloc(SIZE * sizeof *w);  // <- allocated
    memcpy(b, text, SIZE);
    wmemcpy(w, wtext, SIZE);

    if (strcmp(mode, "freed") == 0)
        release_blocks();
    result = 0;
    call->make(0, text, b);
    if (strcmp(mode, "fit") != 0)
        _exit(0);  // Unnoticed, and not to be noticed later instead.

    // Shows that the call did its work, for comparison with a native run.
    printf("%s: %.13s %.13ls %s %d\n", call->name, b, w, out, (result > 0) - (result < 0));
    release_blocks();
    fclose(stream);
    close(ends[0]);
    close(ends[1]);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < call_count; i++)
        if (argc < 3 || strcmp(argv[2], calls[i].name) == 0)
            make_call(&calls[i], argv[1]);
    return done();
}
