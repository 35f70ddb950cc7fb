// Averages a week of rain. The answer is wrong, though no memory is misused.
#include <stdio.h>

struct reading {
    char day[4];
    double millimetres;
};

static const char *const LINES[] = {
    "Mon 2.5", "Tue 0.0", "Wed 11.2", "Thu -9999", "Fri 4.1", "Sat 0.3", "Sun 6.0",
};

int main(void)
{
    int count = sizeof LINES / sizeof *LINES;
    double total = 0;
    for (int i = 0; i < count; i++) {
        struct reading reading;
        if (sscanf(LINES[i], "%3s %lf", reading.day, &reading.millimetres) != 2)
            return 1;
        total += reading.millimetres;
    }
    printf("%.1f mm a day\n", total / count);
}
