/* 2^y for y <= 0, within two roundings; 0 below the smallest normal float. */
FZ_INLINE float fz_exp2(float y)
{
    int whole;
    float f, power;
    if (y < -125.0f) return 0.0f;
    whole = (int)(y - 0.5f);
    f = y - (float)whole;
    power = 1.0f + f * (0.6931469f + f * (0.24022238f + f * (0.05550893f
                 + f * (0.009671698f + f * 0.0013218672f))));
    return fz_float(fz_bits(power) + ((uint32_t)whole << 23));
}

/* The mantissa is centred on 1, so the result keeps its relative precision near 0. */
FZ_INLINE float fz_log2(float value)
{
    const uint32_t shifted = fz_bits(value) + (FZ_ONE_BITS - UINT32_C(0x3F350000));
    const float mantissa = fz_float((shifted & UINT32_C(0x7FFFFF)) + UINT32_C(0x3F350000));
    const float s = (mantissa - 1.0f) / (mantissa + 1.0f), t = s * s;
    return (float)((int)(shifted >> 23) - 127)
         + s * (2.88539f + t * (0.96179885f + t * (0.57671446f + t * 0.4317347f)));
}

FZ_INLINE float fz_power(float height, const float *exponent)
{
    return fz_exp2(FZ_GET_FLOAT(*exponent) * fz_log2(height));
}

/* `rate` is the sharpness times log2(e) / 2, since a sum is twice a midpoint. */
FZ_INLINE void fz_softmax(const float *sums, size_t count, float best, float rate, float *out)
{
    float total = 0.0f;
    size_t c;
    for (c = 0; c < count; c++) total += out[c] = fz_exp2((sums[c] - best) * rate);
    for (c = 0; c < count; c++) out[c] /= total;
}
