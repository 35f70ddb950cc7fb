// A game keeps its bullets in a pool, where no checker can see one being used after its release.
// With redzone.h it takes them from malloc while it is being checked.
#include <redzone.h>
#include <stdio.h>
#include <stdlib.h>

struct bullet {
    struct bullet *next_free;
    int damage;
};

static struct bullet pool[64], *free_bullets;
static int bullets_used;

static struct bullet *bullet_take(void)
{
    if (redzone_is_checking())
        return malloc(sizeof(struct bullet));
    struct bullet *bullet = free_bullets;
    if (!bullet)
        return &pool[bullets_used++];
    free_bullets = bullet->next_free;
    return bullet;
}

static void bullet_release(struct bullet *bullet)
{
    if (redzone_is_checking()) {
        free(bullet);
        return;
    }
    bullet->next_free = free_bullets;
    free_bullets = bullet;
}

int main(void)
{
    int health = 100;
    struct bullet *bullet = bullet_take();
    bullet->damage = 15;
    bullet_release(bullet);
    health -= bullet->damage;
    printf("health %d\n", health);
}
