#include "programs/interpreter.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

char *interpreter_of(const char *script)
{
    static char line[PATH_MAX + 3];
    FILE *file = fopen(script, "re");
    if (!file)
        return NULL;
    bool has_line = fgets(line, sizeof line, file);
    (void)fclose(file);
    line[strcspn(line, "\n")] = '\0';
    return has_line && strncmp(line, "#!/", 3) == 0 && access(line + 2, X_OK) == 0 ? line + 2
                                                                                   : NULL;
}

// Whether `folder` is PREFIX/lib, for a Python that is PREFIX/bin/python.
static bool is_own_folder(const char *python, const char *folder)
{
    char executable[PATH_MAX], resolved[PATH_MAX];
    if (!realpath(python, executable) || !realpath(folder, resolved))
        return false;
    size_t prefix = strrchr(resolved, '/') - resolved;
    return strncmp(resolved + prefix, "/lib", 4) == 0 &&
           strncmp(executable, resolved, prefix) == 0 &&
           strncmp(executable + prefix, "/bin/", 5) == 0;
}

// With the modules that need libraries of their own.
static bool starts(char *python, char **environment)
{
    struct sigaction inherited;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    pid_t child = fork();
    if (child == 0) {
        int nowhere = open("/dev/null", O_WRONLY);
        dup2(nowhere, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
        execve(python, (char *[]){python, "-ISc", "import _ctypes, zlib", NULL}, environment);
        _exit(1);
    }
    int status = 1;
    if (child > 0)
        waitpid(child, &status, 0);
    sigaction(SIGCHLD, &inherited, NULL);
    return status == 0;
}

static char *entry_for(const char *folders)
{
    char *entry = NULL;
    return asprintf(&entry, LIBRARY_PATH "=%s", folders) < 0 ? NULL : entry;
}

void interpreter_add_library_path(char *python, char **environment, char **spare)
{
    const char *inherited = getenv(LIBRARY_PATH);
    if (!inherited || !*inherited)
        return;
    char *folders = python ? strdup(inherited) : NULL, *rest = folders;
    bool has_others = false;
    for (const char *folder; (folder = strsep(&rest, ":;"));) {
        if (!is_own_folder(python, folder))
            has_others = true;
        else if (!*spare)
            *spare = entry_for(folder);
    }
    if (!folders || (has_others && !starts(python, environment))) {
        free(*spare);
        *spare = entry_for(inherited);
    }
    free(folders);
}
