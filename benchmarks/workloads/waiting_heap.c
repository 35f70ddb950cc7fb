// Keeps a list of blocks, prints its process id, and reads a freed block once its input has ended.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct node {
    struct node *next;
    char text[24];
} * list;

int main(int count, char **words)
{
    for (long left = count > 1 ? atol(words[1]) : 0; left > 0; left--) {
        struct node *node = calloc(1, sizeof *node);
        node->next = list;
        list = node;
    }
    printf("%d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    free(list);
    return list->text[0];
}
