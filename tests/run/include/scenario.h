// A program made of `SCENARIO(name) { ... }` functions, of which its first argument picks one.
#pragma once

#include "planted.h"

static void (*chosen_scenario)(void);
static char **arguments;

#define SCENARIO(name)                                                           \
    static void scenario_##name(void);                                           \
    __attribute__((constructor)) static void offer_##name(int argc, char **argv) \
    {                                                                            \
        if (argc > 1 && strcmp(argv[1], #name) == 0)                             \
            chosen_scenario = scenario_##name;                                   \
    }                                                                            \
    static void scenario_##name(void)

int main(int argc, char **argv)
{
    arguments = argv;
    CHECK(chosen_scenario);
    chosen_scenario();
    return done();
}
