/* How many codes a reading lies past `first`, upward or downward. Negation in 16 bits leaves the
   missing code the lowest, so it is the farthest in both directions. */
FZ_INLINE int32_t fz_upward(const int16_t *x, int32_t first)
{
    return -first - (int16_t)(uint16_t)(0u - (uint16_t)*x);
}

FZ_INLINE int32_t fz_downward(const int16_t *x, int32_t first) { return first - *x; }

/* Range checks: false only if the reading is present and past `bound`. They test the sign of the
   distance that a ramp goes on to use, so one subtraction serves both. */
FZ_INLINE int fz_from(const int16_t *x, int32_t bound)
{
    return !((uint32_t)fz_upward(x, bound) & FZ_SIGN);
}

FZ_INLINE int fz_up_to(const int16_t *x, int32_t bound)
{
    return !((uint32_t)fz_downward(x, bound) & FZ_SIGN);
}
