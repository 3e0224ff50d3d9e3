/* Classifies two wines on a Cortex-M0, with integers alone and no C library. */
#include "board.h"
#include "wine.h"

/* The compiler folds this to a constant, so no floating point reaches the chip. */
#define NEAREST(value) (int16_t)((value) < 0 ? (value) - 0.5 : (value) + 0.5)
#define READING(feature, value) \
    [WINE_FEATURE_##feature] = NEAREST(((value) - WINE_OFFSET_##feature) / WINE_STEP_##feature)

/* The first and the last row of wine.csv. */
static const int16_t wines[][WINE_N_FEATURES] = {
    {READING(X1, 14.23), READING(X2, 1.71), READING(X3, 2.43), READING(X4, 15.6),
     READING(X5, 127), READING(X6, 2.8), READING(X7, 3.06), READING(X8, 0.28),
     READING(X9, 2.29), READING(X10, 5.64), READING(X11, 1.04), READING(X12, 3.92),
     READING(X13, 1065)},
    {READING(X1, 13.4), READING(X2, 3.91), READING(X3, 2.48), READING(X4, 23),
     READING(X5, 102), READING(X6, 1.8), READING(X7, 0.75), READING(X8, 0.43),
     READING(X9, 1.41), READING(X10, 7.3), READING(X11, 0.7), READING(X12, 1.56),
     READING(X13, 750)},
};

int main(void)
{
    char name[WINE_NAME_SIZE];

    if (wine_self_test() != 0) {
        board_print("self-test FAILED\n");
        return 1;
    }
    board_print("self-test passed\n");
    for (size_t i = 0; i < sizeof wines / sizeof wines[0]; i++) {
        board_print("cultivar ");
        board_print(wine_class_name(wine_predict_i16(wines[i]), name));
        board_print(wine_status_i16(wines[i]) ? " (doubtful)\n" : "\n");
    }
    return 0;
}
