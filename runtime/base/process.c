#include "base/process.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

struct root root;
extern EXPORT struct root redzone_root __attribute__((alias("root")));
const char *runtime_path;

int process_id;
bool process_is_checked, process_is_fork_child, process_has_forked;

extern void *__libc_stack_end;

void process_describe(void)
{
    struct dl_find_object self;
    _dl_find_object(&root, &self);
    runtime_path = self.dlfo_link_map->l_name;
    root = (struct root){
        .magic = ROOT_MAGIC,
        .runtime_start = (uintptr_t)self.dlfo_map_start,
        .runtime_end = (uintptr_t)self.dlfo_map_end,
        .arguments = (uintptr_t)((char **)__libc_stack_end + 1),
        .page_bytes = getauxval(AT_PAGESZ),
    };
    process_id = os_getpid();
}
