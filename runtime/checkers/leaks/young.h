// A scan reads the whole heap, which a suite of thousands cannot afford after every test. But few
// of the blocks that a test allocates outlive it, and those mostly account for each other.
#pragma once

#include "base/common.h"

// Blocks are young from here on.
void young_begin(void);
// Says whose code allocates from here on.
void young_note_phase(enum phase phase);
// What is the matter with the young blocks. Objects that Python code made count from `least` up.
enum young young_judge(enum phase least);
// After a scan that has kept its visits: notes what holds the blocks that were not accounted for,
// since a cache goes on growing in the same place.
void young_learn_holders(void);
