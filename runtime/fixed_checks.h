/* Range checks: false only if the reading is present and past `bound`, a constant. They test the
   sign of the distance that a ramp goes on to use, so one subtraction serves both. */
FZ_INLINE int fz_from(const int16_t *x, int bound)
{
    return !(((uint32_t)*x - (uint32_t)bound) & FZ_SIGN) || *x == FZ_MISSING;
}

FZ_INLINE int fz_up_to(const int16_t *x, int bound)
{
    return !(((uint32_t)bound - (uint32_t)*x) & FZ_SIGN);
}

/* Cheaper, for a positive bound, since it lets negative codes pass. */
FZ_INLINE int fz_from_unsigned(const int16_t *x, int bound)
{
    return !(((uint32_t)(uint16_t)*x - (uint32_t)bound) & FZ_SIGN);
}
