// Children are checked because they inherit two variables. Where the program leaves them out of a
// child's environment, they are put back, and the child removes them again before it can look.
// Everything but environment_settle is safe in a vfork child.
#pragma once

#include "base/common.h"

enum environment_change {
    ENVIRONMENT_KEEP,
    ENVIRONMENT_ADD_RUNTIME,
    ENVIRONMENT_ADD_RUNTIME_AND_FOLDER,  // see own_libraries.h
    ENVIRONMENT_REMOVE_RUNTIME,  // the child could not load it, and its loader would complain
};

// At start-up: hides what the parent put back, or publishes a session that this process began.
void environment_settle(void);

// The caller's stack provides the room: vfork children cannot allocate.
size_t environment_room_in_words(char *const *environment);
char *const *environment_for_child(char *const *environment, enum environment_change change,
                                   char **room);

// False if the child belongs to another run, begun inside this one.
bool environment_is_for_this_session(char *const *environment);

// True if this is an enabled program and `path`, which may be NULL, is another executable.
bool environment_leaves_alone(const char *path);
