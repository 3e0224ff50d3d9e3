/* Reads an accelerometer's samples as CSV from standard input, and prints each change of state.
 * README.md beside this file says how to build it. */
#include <stdio.h>

#include "blower.h"

int main(void)
{
    blower_state state;
    char line[256], name[BLOWER_NAME_SIZE];
    float sample[3];
    int last = -1;

    blower_reset(&state);
    for (long number = 1; fgets(line, sizeof line, stdin); number++) {
        int now;

        if (sscanf(line, "%f,%f,%f", &sample[0], &sample[1], &sample[2]) != 3) continue;
        now = blower_push(&state, sample); /* -1 until a window ends */
        if (now >= 0 && now != last) {
            printf("line %ld: %s\n", number, blower_class_name(now, name));
            last = now;
        }
    }
    return 0;
}
