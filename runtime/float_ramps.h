/* One side of a term: (reading - foot) * slope, held to [0, 1]. */
typedef struct { float foot, slope, missing; } fz_ramp;

/* FZ_CUT is 0 where the compiler has shown that a negligible vote cannot matter. */
FZ_INLINE float fz_weaken(float vote, float degree)
{
    return FZ_CUT ? fz_cut(vote * degree) : vote * degree;
}

FZ_INLINE uint32_t fz_ramp_bits(float reading, const fz_ramp *ramp)
{
    return fz_bits((reading - FZ_GET_FLOAT(ramp->foot)) * FZ_GET_FLOAT(ramp->slope));
}

/* A NaN comes through the arithmetic, so it is looked for only after the usual cases. */
FZ_RAMP float fz_along(float vote, float reading, const fz_ramp *ramp)
{
    const uint32_t degree = fz_ramp_bits(reading, ramp);
    if (FZ_CUT && degree < FZ_NEGLIGIBLE) return 0.0f;
    if (degree <= FZ_ONE_BITS) return fz_weaken(vote, fz_float(degree));
    if (degree <= FZ_INFINITY) return vote;
    return fz_is_nan(degree) ? fz_weaken(vote, FZ_GET_FLOAT(ramp->missing)) : 0.0f;
}

FZ_INLINE float fz_slope(float vote, const float *x, const fz_ramp *ramp)
{
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
    if (fz_is_missing(x)) return fz_weaken(vote, FZ_GET_FLOAT(ramp->missing));
#endif
    return fz_along(vote, *x, ramp);
}

/* The same degrees without a branch, so that a loop over rows vectorises. */
FZ_INLINE uint32_t fz_lane(const float *x) { return fz_bits_at(x); }

FZ_INLINE float fz_choose(int condition, float chosen, float other)
{
    return fz_float((uint32_t)fz_pick(condition, (int32_t)fz_bits(chosen), (int32_t)fz_bits(other)));
}

FZ_INLINE float fz_slope_lane(uint32_t bits, const fz_ramp *ramp)
{
    const int missing = (int32_t)(bits & ~FZ_SIGN) > (int32_t)FZ_INFINITY;
    int32_t degree = (int32_t)fz_ramp_bits(fz_choose(missing, 0.0f, fz_float(bits)), ramp);
    degree = fz_pick(degree < (int32_t)FZ_NEGLIGIBLE, 0, degree);
    degree = fz_pick(degree > (int32_t)FZ_ONE_BITS, (int32_t)FZ_ONE_BITS, degree);
    return fz_choose(missing, FZ_GET_FLOAT(ramp->missing), fz_float((uint32_t)degree));
}

FZ_INLINE float fz_weaken_lane(float vote, float degree)
{
    const float product = vote * degree;
    return fz_choose(FZ_CUT & ((int32_t)fz_bits(product) < (int32_t)FZ_NEGLIGIBLE), 0.0f, product);
}
