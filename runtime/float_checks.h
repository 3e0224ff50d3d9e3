/* Range checks: false only if the reading is present and past `bound`, a constant. They compare
   bits, which needs no FPU and is not fooled by NaN. */
FZ_INLINE int fz_from(const float *x, float bound)
{
    const uint32_t bits = fz_bits_at(x), edge = fz_bits(bound);
    if (bits > (FZ_SIGN | FZ_INFINITY)) return 1;
    return (int32_t)edge > 0 ? (int32_t)bits >= (int32_t)edge : bits <= (FZ_SIGN | edge);
}

/* Cheaper, for a positive bound, since it lets negative readings pass. */
FZ_INLINE int fz_from_unsigned(const float *x, float bound)
{
    return fz_bits_at(x) >= fz_bits(bound);
}

FZ_INLINE int fz_up_to(const float *x, float bound)
{
    const uint32_t bits = fz_bits_at(x), past = (fz_bits(bound) & ~FZ_SIGN) + 1;
    const uint32_t reach = UINT32_C(1) << 29; /* fits in an instruction; spans a factor of 2^64 */
    if (fz_bits(bound) > FZ_SIGN) return bits >= fz_bits(bound) || fz_is_nan(bits);
    return bits - past >= (bound > 1e-9f && bound < 1e19f ? reach : FZ_INFINITY + 1 - past);
}
