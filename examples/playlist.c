// Removes the song that is playing from a playlist, and then goes on to the next.
#include <stdio.h>
#include <stdlib.h>

struct song {
    char title[32];
    int seconds;
    struct song *next;
};

static struct song *first, *playing;

static void add_song(const char *title, int seconds)
{
    struct song *song = malloc(sizeof *song);
    snprintf(song->title, sizeof song->title, "%s", title);
    song->seconds = seconds;
    song->next = first;
    first = song;
}

static void remove_song(struct song **link)
{
    struct song *song = *link;
    *link = song->next;
    free(song);
}

static void remove_short_songs(int least_seconds)
{
    for (struct song **link = &first; *link;) {
        if ((*link)->seconds < least_seconds)
            remove_song(link);
        else
            link = &(*link)->next;
    }
}

static void play_next(void)
{
    playing = playing ? playing->next : first;
    printf("playing %s\n", playing->title);
}

int main(void)
{
    add_song("Finale", 312);
    add_song("Overture", 45);
    play_next();
    remove_short_songs(60);
    play_next();
}
