/* Tells the species of two penguins on a Cortex-M0, with integers alone and no C library. */
#include "board.h"
#include "penguins.h"

/* The compiler folds this to a constant, so no floating point reaches the chip. */
#define NEAREST(value) (int16_t)((value) < 0 ? (value) - 0.5 : (value) + 0.5)
#define READING(feature, value) \
    [PENGUINS_FEATURE_##feature] = \
        NEAREST(((value) - PENGUINS_OFFSET_##feature) / PENGUINS_STEP_##feature)

/* An Adelie and a Gentoo. */
static const int16_t birds[][PENGUINS_N_FEATURES] = {
    {READING(BILL_LENGTH_MM, 39.1), READING(BILL_DEPTH_MM, 18.7),
     READING(FLIPPER_LENGTH_MM, 181), READING(BODY_MASS_G, 3750)},
    {READING(BILL_LENGTH_MM, 45.5), READING(BILL_DEPTH_MM, 13.9),
     READING(FLIPPER_LENGTH_MM, 210), READING(BODY_MASS_G, 4200)},
};

int main(void)
{
    char name[PENGUINS_NAME_SIZE];

    if (penguins_self_test() != 0) {
        board_print("self-test FAILED\n");
        return 1;
    }
    board_print("self-test passed\n");
    for (size_t i = 0; i < sizeof birds / sizeof birds[0]; i++) {
        board_print(penguins_class_name(penguins_predict_i16(birds[i]), name));
        board_print(penguins_status_i16(birds[i]) ? " (doubtful)\n" : "\n");
    }
    return 0;
}
