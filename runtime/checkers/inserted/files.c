#include "checkers/inserted/files.h"

#include "base/digest.h"
#include "base/os.h"
#include "base/text.h"
#include "reporting/mailbox.h"
#include "session/session.h"
#include "stacks/owners.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool ask_reporter(const struct module_record *module, uint64_t key, enum flavour flavour)
{
    static struct event event;
    struct request_file *file =
        session_is_joined() ? session_map(RUN_FILE_REQUESTS, sizeof *file, true) : NULL;
    if (!file)
        return false;
    size_t number = add_atomically(&file->claimed, 1) % REQUEST_SLOTS;
    event = (struct event){.trigger = TRIGGER_PREPARE, .address = number, .pid = os_getpid()};
    struct request_slot *slot = &file->slots[number];
    *slot = (struct request_slot){.pid = event.pid, .request = {key, module->bias, flavour, ""}};
    text_add(&TEXT_IN(slot->request.path), module->path);
    os(munmap, file, sizeof *file);
    struct answer answer;
    return mailbox_ask(&session->mailbox, &event, &answer) && answer.verdict == VERDICT_CONTINUE;
}

bool files_are_made_for(const struct module_record *module, size_t code_bytes)
{
    return code_bytes <= OTHERS_CODE_LIMIT ||
           (path_may_be_mine(module->path) && ask_reporter(module, 0, FLAVOUR_CHECKS));
}

static struct module_tally *find_tally(uint64_t key, enum fate fate)
{
    size_t count = smaller(load_acquire(&session->modules_tallied), TALLIED_MODULES);
    for (struct module_tally *each = session->modules; each < session->modules + count; each++) {
        if (load_acquire(&each->key) == key && each->fate == fate)
            return each;
    }
    return NULL;
}

void files_tally(struct code *code, const char *path)
{
    // The last quarter is kept for modules that the summary must name.
    size_t room = code->fate == FATE_CHECKED ? TALLIED_MODULES / 4 * 3 : TALLIED_MODULES;
    if ((code->tally = find_tally(code->key, code->fate))) {
        code->tally->verified_file = code->verified_file;
        return;
    }
    if (session->modules_tallied >= room)
        return;
    size_t number = add_atomically(&session->modules_tallied, 1) - 1;
    if (number >= TALLIED_MODULES)
        return;
    struct module_tally *tally = code->tally = &session->modules[number];
    *tally = (struct module_tally){
        .verified_file = code->verified_file,
        .instructions = code->prepared.instructions,
        .checked_instructions = code->prepared.checked_instructions,
        .fate = code->fate,
    };
    text_add(&TEXT_IN(tally->path), path);
    store_release(&tally->key, code->key);
}

static bool checksum_agrees(long fd, const struct prepared_code *header)
{
    static uint8_t piece[DIGEST_PIECE];
    uint64_t sum = 0;
    for (long at = sizeof header->checksum, got;
         (got = os(pread64, fd, piece, sizeof piece, at)) > 0; at += got)
        sum = digest(piece, got, sum);
    return sum == header->checksum;
}

// Its code will run, so nobody else may have had a hand in it.
static bool is_sound(long fd, struct code *code)
{
    struct stat status = {0};
    struct prepared_code *header = &code->prepared;
    if (os(fstat, fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != options.code.owner || status.st_mode & (S_IWGRP | S_IWOTH) ||
        os(pread64, fd, header, sizeof *header, 0) != sizeof *header ||
        header->magic != PREPARED_MAGIC || header->key != code->key)
        return false;
    const uint64_t identity[] = {status.st_dev, status.st_ino, status.st_size,
                                 status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    uint64_t file = digest(identity, sizeof identity, 0);
    const struct module_tally *known = find_tally(code->key, header->fate);
    if (!(known && known->verified_file == file) && !checksum_agrees(fd, header))
        return false;
    code->verified_file = file;
    return true;
}

static long open_existing(struct code *code)
{
    for (size_t i = 0; i < COUNT_OF(options.code.folders); i++) {
        static char path[sizeof options.code.folders[i] + 32];
        text_format(&TEXT_IN(path), "%s/%lx" PREPARED_SUFFIX, options.code.folders[i], code->key);
        long fd = os(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (fd >= 0 && is_sound(fd, code))
            return fd;
        if (fd >= 0)
            os(close, fd);
    }
    return -1;
}

long files_open(struct code *code, const struct module_record *module)
{
    long fd = open_existing(code);
    enum flavour flavour = flavour_for(code->module);
    // Twice, as another run may clear the cache in between.
    for (int tries = 0; fd < 0 && tries < 2 && ask_reporter(module, code->key, flavour); tries++)
        fd = open_existing(code);
    return fd;
}
