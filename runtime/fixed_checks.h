/* Range checks: false only if the reading is present and past `bound`, a constant. */
FZ_INLINE int fz_from(const int16_t *x, int bound) { return *x >= bound || *x == FZ_MISSING; }
FZ_INLINE int fz_up_to(const int16_t *x, int bound) { return *x <= bound; }

/* Cheaper, for a positive bound, since it lets negative codes pass. */
FZ_INLINE int fz_from_unsigned(const int16_t *x, int bound)
{
    return (uint16_t)*x >= (unsigned)bound;
}
