// Kinds of mistake that bug reports against C programs describe.
#include "cases.h"

#include <alloca.h>
#include <ctype.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

struct connection {
    int fd, retries;
    bool is_open, is_secure;
    short port;
    long sent;
    double timeout;
    const char *proxy;
    enum { IDLE, READING, WRITING, CLOSING, CLOSED, FAILED } state;
};

static NOINLINE struct connection *connection_new(void)
{
    struct connection *connection = allocate(sizeof *connection);
    FIX(memset(connection, 0, sizeof *connection));
    connection->fd = 3;
    connection->is_open = true;
    return connection;
}

CASE(flag_in_heap_struct)
{
    struct connection *connection = connection_new();
    if (connection->is_secure)  // <- error
        puts("handshake");
}

CASE(compared_with_constant)
{
    struct connection *connection = connection_new();
    if (connection->retries == 3)  // <- error
        puts("giving up");
}

CASE(short_in_range)
{
    struct connection *connection = connection_new();
    if (connection->port >= 1 && connection->port < 1024)  // <- error
        puts("privileged");
}

CASE(double_against_limit)
{
    struct connection *connection = connection_new();
    if (connection->timeout > 0.5)  // <- error
        puts("patient");
}

CASE(pointer_tested_for_null)
{
    struct connection *connection = connection_new();
    if (connection->proxy)  // <- error
        puts("through a proxy");
}

CASE(switch_on_state)
{
    struct connection *connection = connection_new();
    switch (connection->state) {  // <- error
    case IDLE:
        puts("idle");
        break;
    case READING:
        printf("reading %d\n", connection->fd);
        break;
    case WRITING:
        putchar('w');
        break;
    case CLOSING:
        connection->is_open = false;
        break;
    case CLOSED:
        free(connection);
        break;
    case FAILED:
        perror("failed");
    }
}

static NOINLINE void count_sent(struct connection *connection, int bytes)
{
    connection->sent += bytes;
}

CASE(counter_never_zeroed)
{
    struct connection *connection = connection_new();
    for (int i = 0; i < 3; i++)
        count_sent(connection, 5);
    usleep(1);
    printf("%ld\n", connection->sent);  // <- error
}

CASE(reference_count)
{
    int *references = allocate(sizeof *references);
    FIX(*references = 0);
    ++*references;
    usleep(1);
    ESCAPE(*references);
    if (--*references == 0)  // <- error
        free(references);
}

static NOINLINE int retries_of(const struct connection *connection)
{
    return connection->retries;
}

CASE(through_return_value)
{
    if (retries_of(connection_new()) > 2)  // <- error
        puts("many");
}

static NOINLINE void warn_if_many(int retries)
{
    if (retries > 2)
        puts("many");
}

CASE(through_argument)
{
    warn_if_many(connection_new()->retries);  // <- error
}

CASE(through_struct_copy)
{
    struct connection copy = *connection_new();
    ESCAPE(copy);
    if (copy.retries < 0)  // <- error
        puts("for ever");
}

static struct connection defaults;

CASE(through_global)
{
    memcpy(&defaults, connection_new(), input(sizeof defaults));
    if (defaults.is_secure)  // <- error
        puts("secure by default");
}

struct extent {
    int width, height;
};

static NOINLINE void describe(struct extent extent)
{
    if (extent.width > 80)
        puts("wide");
}

CASE(struct_passed_by_value)
{
    struct extent *extent = allocate(sizeof *extent);
    extent->height = 24;
    FIX(extent->width = 80);
    ESCAPE(*extent);
    describe(*extent);  // <- error
}

CASE(new_part_after_realloc)
{
    int *slots = realloc(calloc(4, sizeof *slots), input(8) * sizeof *slots);
    FIX(memset(slots + 4, 0, 4 * sizeof *slots));
    for (int i = 0; i < input(8); i++)
        if (slots[i])  // <- error
            puts("taken");
}

CASE(far_into_large_block)
{
    char *marks = realloc(calloc(100000, 1), input(1000000));
    FIX(memset(marks + 100000, 0, 900000));
    if (marks[input(700000)])  // <- error
        puts("marked");
}

CASE(memset_with_count_for_size)
{
    int *seen = allocate(16 * sizeof *seen);
    memset(seen, 0, WRONG_OR_RIGHT(16, 16 * sizeof *seen));
    if (!seen[input(9)])  // <- error
        puts("new");
}

CASE(loop_stops_one_short)
{
    int *readings = allocate(10 * sizeof *readings), highest = 0;
    for (int i = 0; i < WRONG_OR_RIGHT(9, 10); i++)
        readings[i] = i;
    for (int i = 0; i < input(10); i++)
        if (readings[i] > highest)  // <- error
            highest = readings[i];
    printf("%d\n", highest);
}

CASE(sum_over_partly_filled_array)
{
    double *prices = allocate(6 * sizeof *prices), total = 0;
    for (int i = 0; i < WRONG_OR_RIGHT(4, 6); i++)
        prices[i] = i;
    for (int i = 0; i < input(6); i++)
        total += prices[i];
    printf("%.1g\n", total);  // <- error
}

CASE(index_into_table)
{
    static const char letters[256] = "abc";
    unsigned char *code = allocate(1);
    FIX(*code = 1);
    printf("%d\n", letters[*code]);  // <- error
}

CASE(size_for_malloc)
{
    unsigned short *capacity = allocate(sizeof *capacity);
    FIX(*capacity = 16);
    void *items = malloc(*capacity);  // <- error
    KEEP(items);
    free(items);
}

CASE(length_for_memcpy)
{
    static char from[256], to[256];
    unsigned char *length = allocate(1);
    FIX(*length = 4);
    memmove(to, from, *length);  // <- error
    ESCAPE(to);
    ESCAPE(from);
}

CASE(descriptor_never_opened)
{
    int *log_file = allocate(sizeof *log_file);
    FIX(*log_file = open_nowhere());
    input(write(*log_file, "x", 1));  // <- error
}

static NOINLINE bool parse_number(const char *text, int *number)
{
    KEEP(text);
    if (!isdigit(*text))
        return false;
    *number = atoi(text);
    return true;
}

CASE(out_parameter_on_failure)
{
    int number;
    FIX(number = 0);
    ESCAPE(number);
    parse_number("none", &number);
    if (number > 10)  // <- error
        puts("large");
}

CASE(sscanf_matches_too_few)
{
    int major, minor;
    FIX(minor = 0);
    ESCAPE(minor);
    sscanf("7", "%d.%d", &major, &minor);
    printf("%d %d\n", major, minor);  // <- error
}

CASE(failed_stat)
{
    struct stat status;
    FIX(status.st_mode = 0);
    stat("/no/such/file", &status);
    if (S_ISDIR(status.st_mode))  // <- error
        puts("a directory");
}

CASE(short_read)
{
    unsigned char header[16];
    int ends[2];
    FIX(memset(header, 0, sizeof header));
    CHECK(pipe(ends) == 0 && write(ends[1], "GIF", 3) == 3);
    CHECK(read(ends[0], header, sizeof header) > 0);
    if (header[4] == '9')  // <- error
        puts("animated");
}

static NOINLINE int find(const int *items, int count, int wanted)
{
    int found;
    FIX(found = 0);
    for (int i = 0; i < count; i++)
        if (items[i] == wanted)
            found = 1;
    ESCAPE(found);
    return found;
}

CASE(local_of_leaf_function)
{
    static const int items[] = {1, 2, 3};
    if (find(items, input(3), input(7)))  // <- error
        puts("found");
}

static NOINLINE int count_repeats(const char *text)
{
    unsigned char seen[26];
    int repeats = 0;
    for (int i = 0; i < WRONG_OR_RIGHT(0, 26); i++)
        ((volatile unsigned char *)seen)[i] = 0;
    KEEP(text);
    for (; *text; text++) {
        if (seen[*text - 'a'])
            repeats++;
        seen[*text - 'a'] = 1;
    }
    return repeats;
}

CASE(array_of_leaf_function)
{
    printf("%d\n", count_repeats("banana"));  // <- error
}

CASE(large_frame)
{
    int histogram[2000];
    FIX(memset(histogram, 0, sizeof histogram));
    ESCAPE(histogram);
    if (histogram[input(1500)] > 0)  // <- error
        puts("seen");
}

CASE(variable_length_array)
{
    bool visited[input(40)];
    FIX(memset(visited, 0, sizeof visited));
    ESCAPE(visited);
    if (!visited[input(7)])  // <- error
        puts("visiting");
}

CASE(from_alloca)
{
    long *distances = alloca(input(8) * sizeof *distances);
    FIX(distances[3] = 0);
    ESCAPE(*distances);
    if (distances[3] < 100)  // <- error
        puts("near");
}

CASE(set_only_in_one_arm)
{
    int status;
    ESCAPE(status);
    if (input(0))
        status = 1;
    FIX(status = 0);
    if (status != 0)  // <- error
        puts("failed");
}

CASE(flags_only_ever_ored)
{
    unsigned *flags = allocate(sizeof *flags);
    FIX(*flags = 0);
    *flags |= 1;
    ESCAPE(*flags);
    if (*flags & 4)  // <- error
        puts("appending");
}

struct permissions {
    unsigned may_read : 1, may_write : 1, level : 3;
};

CASE(bit_field_beside_a_set_one)
{
    struct permissions *permissions = allocate(sizeof *permissions);
    permissions->may_read = 1;
    FIX(permissions->may_write = 0);
    ESCAPE(*permissions);
    if (permissions->may_write)  // <- error
        puts("writable");
}

CASE(wider_member_of_union)
{
    union {
        char small;
        long large;
    } value;
    FIX(value.large = 0);
    ESCAPE(value);
    value.small = 1;
    ESCAPE(value);
    if (value.large > 1000)  // <- error
        puts("large");
}

CASE(strncpy_leaves_no_terminator)
{
    char *name = allocate(16);
    name[15] = '\0';
    strncpy(name, "alice", input(WRONG_OR_RIGHT(5, 6)));
    if (strlen(name) > 8)  // <- error
        puts("long");
}

CASE(strcat_onto_new_buffer)
{
    char path[64];
    path[20] = '\0';
    FIX(path[0] = '\0');
    ESCAPE(path);
    strcat(path, "/tmp");  // <- error
    ESCAPE(path);
}

CASE(buffer_printed_after_failure)
{
    char link[32];
    link[31] = '\0';
    FIX(link[0] = '\0');
    input(readlink("/no/such/link", link, 31));
    fprintf(fopen("/dev/null", "w"), "%d -> %s\n", 1, link);  // <- error
}

struct key {
    char sort;
    int number;
};

CASE(memcmp_over_padding)
{
    struct key *keys = allocate(2 * sizeof *keys);
    FIX(memset(keys, 0, 2 * sizeof *keys));
    for (int i = 0; i < 2; i++)
        keys[i].sort = 'k', keys[i].number = 5;
    if (memcmp(keys, keys + 1, input(sizeof *keys)) == 0)  // <- error
        puts("equal");
}

CASE(hash_over_padding)
{
    static int buckets[64];
    struct key *key = allocate(sizeof *key);
    unsigned hash = 0;
    FIX(memset(key, 0, sizeof *key));
    key->sort = 'k', key->number = 5;
    for (int i = 0; i < input(sizeof *key); i++)
        hash = hash * 31 + ((unsigned char *)key)[i];
    buckets[hash % 64]++;  // <- error
    ESCAPE(buckets);
}

struct record {
    int id;
    char name[28];
};

static NOINLINE void record_fill(struct record *record)
{
    FIX(memset(record, 0, sizeof *record));
    record->id = 1;
    strcpy(record->name, "bob");
}

CASE(record_written_to_file)
{
    struct record record;
    FILE *file = fopen("/dev/null", "w");
    record_fill(&record);
    fwrite(&record, sizeof record, 1, file);  // <- error
    fclose(file);
}

CASE(whole_buffer_written_to_pipe)
{
    char *line = allocate(128);
    int ends[2], length = sprintf(line, "hello %d", input(1));
    CHECK(pipe(ends) == 0);
    input(write(ends[1], line, WRONG_OR_RIGHT(128, length)));  // <- error
}

CASE(message_sent_to_socket)
{
    struct record record;
    int ends[2];
    struct iovec part = {&record, sizeof record};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    record_fill(&record);
    sendmsg(ends[0], &(struct msghdr){.msg_iov = &part, .msg_iovlen = 1}, 0);  // <- error
}

CASE(tm_isdst_for_mktime)
{
    struct tm date;
    FIX(date.tm_isdst = -1);
    ESCAPE(date);
    date.tm_year = 120, date.tm_mon = date.tm_mday = date.tm_hour = date.tm_min = date.tm_sec = 1;
    input(mktime(&date));  // <- error
}

static int by_value(const void *a, const void *b)
{
    return *(const int *)a < *(const int *)b ? -1 : *(const int *)a > *(const int *)b;
}

CASE(sorted_beyond_what_is_filled)
{
    int *scores = allocate(5 * sizeof *scores);
    for (int i = 0; i < 4; i++)
        scores[i] = 9 - i;
    qsort(scores, WRONG_OR_RIGHT(5, 4), sizeof *scores, by_value);  // <- error
}

static void *work(void *connection)
{
    if (((struct connection *)connection)->retries)  // <- error
        puts("retrying");
    return NULL;
}

CASE(on_another_thread)
{
    pthread_join(start_thread(work, connection_new()), NULL);
}

// The last three are beyond what watching loads can see.

CASE(mask_for_the_kernel)
{
    struct sigaction action;
    FIX(sigemptyset(&action.sa_mask));
    ESCAPE(action);
    action.sa_handler = SIG_IGN;
    action.sa_flags = 0;
    sigaction(SIGUSR1, &action, NULL);
}

CASE(few_bytes_written)
{
    struct key *key = allocate(sizeof *key);
    FIX(memset(key, 0, sizeof *key));
    key->sort = 'k', key->number = 5;
    input(write(open_nowhere(), key, sizeof *key));
}

CASE(result_used_much_later)
{
    struct connection *connection = connection_new();
    connection->fd = connection->retries * 7 + 1;
    churn(10000);
    ESCAPE(*connection);
    if (connection->fd > 100)
        puts("high");
}
