/* 2^21 * 2^-y, with y in units of 2^-16. */
FZ_SHARED uint32_t fz_exp2(uint64_t y)
{
    const uint32_t f = (uint32_t)y & 0xFFFFu;
    uint32_t sum;
    if (y >= UINT32_C(22) << 16) return 0;
    sum = 3496 - (f * 452 >> 16);
    sum = 15698 - (f * sum >> 16);
    sum = 45421 - (f * sum >> 16);
    return (65536 - (f * sum >> 16)) << 5 >> ((uint32_t)y >> 16);
}

/* -log2 of a height above 0, in units of 2^-16. Each squaring gives one bit. */
FZ_INLINE uint32_t fz_log2(uint32_t height)
{
    uint32_t result = 0, bit;
    for (; height < FZ_FULL_HEIGHT; height <<= 1) result += 65536;
    for (bit = 32768; bit; bit >>= 1) {
        height = (height >> 16) * (height >> 16);
        if (height >= FZ_FULL_HEIGHT) result -= bit;
        else height <<= 1;
    }
    return result;
}

/* The exponent is in units of 2^-16. */
FZ_INLINE uint32_t fz_power(uint32_t height, const uint32_t *exponent)
{
    return fz_exp2((uint64_t)fz_log2(height) * FZ_GET(uint32_t, *exponent) >> 16) << 10;
}

/* 2^15 * part / total, rounded, by long division; part <= total < 2^31. */
FZ_INLINE uint16_t fz_share(uint32_t part, uint32_t total)
{
    uint32_t quotient = 0;
    int bit;
    for (bit = 0; bit < 17; bit++, part <<= 1) {
        quotient <<= 1;
        if (part >= total) {
            part -= total;
            quotient++;
        }
    }
    return (uint16_t)((quotient + 1) >> 1);
}

/* `rate >> shift` turns a difference of sums into an argument of fz_exp2. */
FZ_INLINE void fz_softmax(int32_t *sums, size_t count, int32_t best, uint32_t rate, int shift,
                          uint16_t *out)
{
    uint32_t total = 0;
    size_t c;
    for (c = 0; c < count; c++) {
        sums[c] = (int32_t)fz_exp2((uint64_t)(uint32_t)(best - sums[c]) * rate >> shift);
        total += (uint32_t)sums[c];
    }
    for (c = 0; c < count; c++) out[c] = fz_share((uint32_t)sums[c], total);
}
