// mallinfo and its kin describe this heap. glibc's own is empty.
#include "base/hooks.h"
#include "base/newer_headers.h"
#include "base/real.h"
#include "lookup/slots.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>

DECLARE_REAL(mallinfo2);

// Redzones and the quarantine count as free space, and huge blocks as mapped ones.
INTERCEPTOR(struct mallinfo2, mallinfo2, void)
{
    if (!runtime_start())
        return REAL(mallinfo2)();
    struct mallinfo2 info = {0};
    FOR_EACH_SLOT (slot) {
        bool is_live = slot.block->state == BLOCK_STATE_LIVE;
        if (slot.span->kind == SPAN_KIND_HUGE) {
            info.hblks += is_live;
            info.hblkhd += is_live ? slot.span->data_bytes : 0;
        } else if (is_live || slot.span->kind == SPAN_KIND_LIGHT) {
            info.arena += slot.span->data_bytes;
            info.uordblks += is_live ? round_up(larger(block_size(slot), 1), 16) : 0;
            info.ordblks += !is_live;
        }
    }
    info.fordblks = info.arena - info.uordblks;
    return info;
}

DECLARE_REAL(mallinfo);
INTERCEPTOR(struct mallinfo, mallinfo, void)
{
    if (!runtime_start())
        return ((struct mallinfo(*)(void))REAL_ADDRESS(mallinfo))();
    struct mallinfo2 info = intercepted_mallinfo2();
    return (struct mallinfo){.arena = (int)info.arena,
                             .ordblks = (int)info.ordblks,
                             .hblks = (int)info.hblks,
                             .hblkhd = (int)info.hblkhd,
                             .uordblks = (int)info.uordblks,
                             .fordblks = (int)info.fordblks};
}

// The next two are in glibc's formats, which programs parse.
INTERCEPTOR(void, malloc_stats, void)
{
    struct mallinfo2 info = intercepted_mallinfo2();
    fprintf(stderr,
            "Arena 0:\nsystem bytes     = %10zu\nin use bytes     = %10zu\nTotal (incl. mmap):\n"
            "system bytes     = %10zu\nin use bytes     = %10zu\n"
            "max mmap regions = %10zu\nmax mmap bytes   = %10zu\n",
            info.arena, info.uordblks, info.arena + info.hblkhd, info.uordblks + info.hblkhd,
            info.hblks, info.hblkhd);
}

INTERCEPTOR(int, malloc_info, int no_options, FILE *stream)
{
    if (no_options)
        return EINVAL;
    struct mallinfo2 info = intercepted_mallinfo2();
    fputs("<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n</sizes>\n", stream);
    for (int is_total = 0; is_total < 2; is_total++) {
        fprintf(stream,
                "<total type=\"fast\" count=\"0\" size=\"0\"/>\n"
                "<total type=\"rest\" count=\"%zu\" size=\"%zu\"/>\n",
                info.ordblks, info.fordblks);
        if (is_total)
            fprintf(stream, "<total type=\"mmap\" count=\"%zu\" size=\"%zu\"/>\n", info.hblks,
                    info.hblkhd);
        fprintf(
            stream,
            "<system type=\"current\" size=\"%zu\"/>\n<system type=\"max\" size=\"%zu\"/>\n"
            "<aspace type=\"total\" size=\"%zu\"/>\n<aspace type=\"mprotect\" size=\"%zu\"/>\n%s",
            info.arena, info.arena, info.arena, info.arena, is_total ? "</malloc>\n" : "</heap>\n");
    }
    return 0;
}

// glibc's would set up its unused heap, which is not safe once there are threads.
DECLARE_REAL(malloc_trim);
INTERCEPTOR(int, malloc_trim, size_t spare)
{
    return runtime_start() ? 0 : REAL(malloc_trim)(spare);
}
