#include "base/process.h"

#include "base/glibc.h"

#include <sys/auxv.h>

struct root root;
extern EXPORT struct root redzone_root __attribute__((alias("root")));
const char *runtime_path;

int process_id;
bool process_is_checked, process_is_fork_child, process_has_forked;

extern void *__libc_stack_end;

void process_describe(void)
{
    glibc_start();
    struct loaded_object self;
    glibc_find_object((uintptr_t)&root, &self);
    runtime_path = self.link_map->l_name;
    root = (struct root){
        .magic = ROOT_MAGIC,
        .runtime_start = self.start,
        .runtime_end = self.end,
        .arguments = (uintptr_t)((char **)__libc_stack_end + 1),
        .page_bytes = getauxval(AT_PAGESZ),
    };
    process_id = os_getpid();
}
