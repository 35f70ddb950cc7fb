// Plots a walk on a map and measures it. It has one mistake, and usually seems to work anyway.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct point {
    double latitude, longitude;
};

static struct point *plot_route(struct point from, struct point to, int count)
{
    struct point *points = malloc(count * sizeof(points));
    for (int i = 0; points && i < count; i++) {
        double part = (double)i / (count - 1);
        points[i].latitude = from.latitude + part * (to.latitude - from.latitude);
        points[i].longitude = from.longitude + part * (to.longitude - from.longitude);
    }
    return points;
}

static double kilometres(const struct point *points, int count)
{
    double degrees = 0;
    for (int i = 1; i < count; i++) {
        double narrowing = cos(points[i].latitude * M_PI / 180);
        degrees += hypot(points[i].latitude - points[i - 1].latitude,
                         (points[i].longitude - points[i - 1].longitude) * narrowing);
    }
    return degrees * 111.2;
}

int main(void)
{
    int count = 280;
    printf("The walk is ");
    struct point *route =
        plot_route((struct point){48.858, 2.294}, (struct point){48.853, 2.350}, count);
    if (!route)
        return 1;
    printf("%.1f km long.\n", kilometres(route, count));
}
