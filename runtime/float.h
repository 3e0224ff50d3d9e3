#define FZ_ONE 1.0f

#define FZ_SIGN 0x80000000u

#define FZ_INFINITY 0x7F800000u

#define FZ_NEGLIGIBLE 0x0D800000u /* The bits of 2^-100, below which a degree or a vote is 0. */

#define FZ_BIT(category) ((uint32_t)1u << (uint32_t)(category))

/* NaN is told by its bits, which -ffast-math cannot assume away. */
typedef union { float value; uint32_t bits; } fz_word;

static FZ_INLINE uint32_t fz_bits(float value) {
    fz_word word;
    word.value = value;
    return word.bits;
}

static FZ_INLINE uint32_t fz_bits_at(const float *x) {
    fz_word word;
    word.value = *x;
    return word.bits;
}

static FZ_INLINE float fz_float(uint32_t bits) {
    fz_word word;
    word.bits = bits;
    return word.value;
}

static inline bool fz_is_missing(const float *x) { return (fz_bits_at(x) << 1u) > (FZ_INFINITY << 1u); }

static inline float fz_cut(float value) { return (fz_bits(value) < FZ_NEGLIGIBLE) ? 0.0f : value; }

static inline float fz_times(float strength, float degree) { return strength * degree; }

/* A NaN counts as beyond the infinity of its sign. */
static FZ_INLINE bool fz_above(const float *x, float bound) {
    const uint32_t edge = fz_bits(bound);
    return (edge < FZ_SIGN) ? ((int32_t)fz_bits_at(x) > (int32_t)edge) : (fz_bits_at(x) < edge);
}

static FZ_INLINE bool fz_below(const float *x, float bound) {
    const uint32_t edge = fz_bits(bound);
    return ((int32_t)edge > 0) ? ((int32_t)fz_bits_at(x) < (int32_t)edge) : (fz_bits_at(x) > (edge | FZ_SIGN));
}

/* Passes a missing reading and every one above `foot`. It may pass negative ones too. */
static FZ_INLINE bool fz_may_exceed(const float *x, float foot) {
    return (fz_bits(foot) < FZ_SIGN) ? (fz_bits_at(x) > fz_bits(foot)) : (fz_above(x, foot) || fz_is_missing(x));
}

/* Passes a missing reading and every one below `foot`. It may pass those slightly above, and those
   2^64 times as large, so that its constants fit in instructions. */
static FZ_INLINE bool fz_may_stay_under(const float *x, float foot) {
    const uint32_t edge = (fz_bits(foot) + 0x7FFFu) & ~0x7FFFu;
    return ((edge > 0x30000000u) && (edge < 0x5F800000u)) ? ((fz_bits_at(x) - edge) >= 0x20000000u) : (fz_below(x, foot) || fz_is_missing(x));
}

#if defined(__GNUC__) && !(defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#define FZ_LOSES_NAN false
#else
#define FZ_LOSES_NAN true /* C promises that NaN survives arithmetic only under Annex F. */
#endif

/* The line through `foot` with this slope, held to 1. A height whose bits are below `least` is 0. */
static FZ_SHARED float fz_clamped(const float *x, uint32_t least, float foot, float slope, float missing) {
    const uint32_t height = (FZ_LOSES_NAN && fz_is_missing(x)) ? fz_bits_at(x) : fz_bits((*x - foot) * slope);
    float degree;
    if ((height - least) <= (0x3F800000u - least)) { /* up to 1 */
        degree = fz_float(height);
    } else if ((height >= least) && (height <= FZ_INFINITY)) {
        degree = FZ_ONE;
    } else { /* negative, negligible or NaN */
        degree = ((height << 1u) > (FZ_INFINITY << 1u)) ? missing : 0.0f;
    }
    return degree;
}

/* The degree that is 0 at `foot` and 1 at `top`. All but the last line is worked out by the C compiler:
   the slope is rounded up if the top would else fall short, and only a foot next to 0 allows a negligible height. */
static FZ_INLINE float fz_ramp(const float *x, float foot, float top, float missing) {
    const float slope = 1.0f / (top - foot);
    const bool falls_short = fz_bits(slope * (top - foot)) < fz_bits(FZ_ONE);
    const bool near_zero = ((fz_bits(foot) & ~FZ_SIGN) + 0x23000000u) < (fz_bits(top - foot) & ~FZ_SIGN);
    return fz_clamped(x, near_zero ? FZ_NEGLIGIBLE : 0u, foot, fz_float(fz_bits(slope) + (falls_short ? 1u : 0u)), missing);
}

/* `strength` times a degree that is 0 up to `foot` and 1 from `top`. If those are equal, it is 1 there. */
static FZ_INLINE float fz_rising(float strength, const float *x, float foot, float top, float missing) {
    return (fz_bits(foot) != fz_bits(top)) ? (strength * fz_ramp(x, foot, top, missing))
         : fz_if_present(strength, x, fz_below(x, top) ? 0.0f : FZ_ONE, missing);
}

/* `strength` times a degree that is 1 up to `top` and 0 from `foot`. If those are equal, it is 1 there. */
static FZ_INLINE float fz_falling(float strength, const float *x, float foot, float top, float missing) {
    return (fz_bits(foot) != fz_bits(top)) ? (strength * fz_ramp(x, foot, top, missing))
         : fz_if_present(strength, x, fz_above(x, top) ? 0.0f : FZ_ONE, missing);
}

static inline float fz_if_present(float strength, const float *x, float degree, float missing) {
    return strength * (fz_is_missing(x) ? missing : degree);
}

/* The category that a reading names: a whole number from 0, or else more than any count. */
static inline uint32_t fz_category(const float *x) {
    const uint32_t bits = (fz_bits_at(x) == FZ_SIGN) ? 0u : fz_bits_at(x);
    const uint32_t code = (bits < fz_bits(16384.0f)) ? (uint32_t)fz_float(bits) : 0u;
    return (fz_bits((float)code) == bits) ? code : 16384u;
}

static inline float fz_in_set(const float *x, uint32_t count, uint32_t members, float missing) {
    const uint32_t code = fz_category(x);
    return (code < count) ? ((((members >> code) & 1u) != 0u) ? FZ_ONE : 0.0f) : missing;
}

/* 2^y for y <= 0, within two roundings; 0 below the smallest normal float. */
static float fz_exp2(float y) {
    float result = 0.0f;
    if (y >= -125.0f) {
        const int32_t whole = (int32_t)(y - 0.5f);
        const float f = y - (float)whole;
        const float power = 1.0f + f * (0.6931469f + f * (0.24022238f + f * (0.05550893f + f * (0.009671698f + f * 0.0013218672f))));
        result = fz_float(fz_bits(power) + ((uint32_t)whole << 23u));
    }
    return result;
}

/* The mantissa is centred on 1, so the result keeps its relative precision near 0. */
static inline float fz_log2(float value) {
    const uint32_t shifted = fz_bits(value) + (0x3F800000u - 0x3F350000u);
    const float mantissa = fz_float((shifted & 0x7FFFFFu) + 0x3F350000u);
    const float s = (mantissa - 1.0f) / (mantissa + 1.0f);
    const float t = s * s;
    return (float)((int32_t)(shifted >> 23u) - 127) + s * (2.88539f + t * (0.96179885f + t * (0.57671446f + t * 0.4317347f)));
}

static float fz_power(float degree, float exponent) {
    return (fz_bits(degree) < FZ_NEGLIGIBLE) ? 0.0f : fz_exp2(exponent * fz_log2(degree));
}

/* As fz_ramp, in one copy for all the edges that are raised to a power. */
static float fz_shared_ramp(float strength, const float *x, float foot, float top, float missing) {
    float degree = missing;
    if (!fz_is_missing(x)) {
        const uint32_t height = fz_bits((*x - foot) / (top - foot));
        degree = (height <= 0x3F800000u) ? fz_float(height) : ((height < FZ_SIGN) ? FZ_ONE : 0.0f);
    }
    return strength * degree;
}

/* A degree to a power, unless it is 0, 1 or that of a missing reading. */
static inline float fz_raised(float degree, const float *x, float exponent) {
    const bool partial = (fz_bits(degree) - 1u) < (fz_bits(FZ_ONE) - 1u);
    return (partial && !fz_is_missing(x)) ? fz_power(degree, exponent) : degree;
}
