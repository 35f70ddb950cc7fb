// Answers each line of its input with that line reversed, and remembers every answer for ever.
// Nothing is lost, so no check at exit can object. `redzone leaks PID` shows it growing.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct answer {
    struct answer *older;
    char *text;
};

static struct answer *cache;

static const char *answer_for(const char *question)
{
    size_t length = strcspn(question, "\n");
    struct answer *answer = malloc(sizeof *answer);
    *answer = (struct answer){cache, calloc(length + 1, 1)};
    for (size_t i = 0; i < length; i++)
        answer->text[i] = question[length - 1 - i];
    cache = answer;
    return answer->text;
}

int main(void)
{
    for (char line[1000]; fgets(line, sizeof line, stdin); fflush(stdout))
        puts(answer_for(line));
}
