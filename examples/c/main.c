/* Names the cultivar of three wines. It takes wine.c, compiled from ../data/wine.csv. */
#include <math.h>
#include <stdio.h>

#include "wine.h"

static void report(const char *title, const float *x)
{
    char name[WINE_NAME_SIZE];
    float probabilities[WINE_N_CLASSES];
    int cultivar = wine_predict(x), status = wine_status(x);

    wine_probabilities(x, probabilities);
    printf("%s: cultivar %s, probability %.2f%s%s%s\n", title, wine_class_name(cultivar, name),
           (double)probabilities[cultivar],
           status & WINE_NO_RULE_FIRED ? "; no rule fired" : "",
           status & WINE_INPUT_MISSING ? "; a reading is missing" : "",
           status & WINE_INPUT_OUT_OF_RANGE ? "; a reading is past the training range" : "");
}

int main(void)
{
    /* The first and the last row of wine.csv. */
    float first[WINE_N_FEATURES] = {14.23f, 1.71f, 2.43f, 15.6f, 127,   2.8f, 3.06f,
                                    0.28f,  2.29f, 5.64f, 1.04f, 3.92f, 1065};
    float last[WINE_N_FEATURES] = {13.4f, 3.91f, 2.48f, 23,   102,   1.8f, 0.75f,
                                   0.43f, 1.41f, 7.3f,  0.7f, 1.56f, 750};

    if (wine_self_test() != 0) {
        fputs("the model's self-test failed\n", stderr);
        return 1;
    }
    report("first wine", first);
    report("last wine", last);

    first[WINE_FEATURE_X13] = NAN;
    report("first wine without x13", first);
    return 0;
}
