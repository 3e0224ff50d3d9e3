/* Names the species of four male penguins. README.md beside this file says how to build it. */
#include <math.h>
#include <stdio.h>

#include "penguins.h"

/* Lengths are in millimetres and the mass in grams. */
static void report(const char *title, int island, float bill_length, float bill_depth,
                   float flipper_length, float mass)
{
    char name[PENGUINS_NAME_SIZE];
    float x[PENGUINS_N_FEATURES], probabilities[PENGUINS_N_CLASSES];
    int species, status;

    penguins_init(x); /* every reading is missing until it is filled in */
    x[PENGUINS_FEATURE_SEX] = PENGUINS_CATEGORY_SEX_MALE;
    x[PENGUINS_FEATURE_ISLAND] = (float)island;
    x[PENGUINS_FEATURE_BILL_LENGTH_MM] = bill_length;
    x[PENGUINS_FEATURE_BILL_DEPTH_MM] = bill_depth;
    x[PENGUINS_FEATURE_FLIPPER_LENGTH_MM] = flipper_length;
    x[PENGUINS_FEATURE_BODY_MASS_G] = mass;

    species = penguins_predict(x);
    status = penguins_status(x);
    penguins_probabilities(x, probabilities);
    printf("%s: %s, probability %.2f%s%s\n", title, penguins_class_name(species, name),
           (double)probabilities[species],
           status & PENGUINS_INPUT_MISSING ? "; a reading is missing" : "",
           status & PENGUINS_INPUT_OUT_OF_RANGE ? "; a reading is past the training range" : "");
}

int main(void)
{
    if (penguins_self_test() != 0) {
        fputs("the model's self-test failed\n", stderr);
        return 1;
    }
    report("a short bill", PENGUINS_CATEGORY_ISLAND_TORGERSEN, 39, 19, 191, 4000);
    report("a long, deep bill", PENGUINS_CATEGORY_ISLAND_DREAM, 51, 19, 199, 3900);
    report("long flippers", PENGUINS_CATEGORY_ISLAND_BISCOE, 49, 15.5f, 221, 5500);
    report("the same, bill not measured", PENGUINS_CATEGORY_ISLAND_BISCOE, NAN, NAN, 221, 5500);
    return 0;
}
