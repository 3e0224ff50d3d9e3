#define FZ_ONE ((uint32_t)32768u) /* Degrees and strengths are Q15. */

#define FZ_FULL 0x80000000u /* A height, which is a degree before its exponent, is Q31. */

#define FZ_MISSING (-32767 - 1)

#define FZ_BIT(category) ((uint32_t)1u << (uint32_t)(category))

static FZ_INLINE uint32_t fz_times(uint32_t strength, uint32_t degree) { return (strength * degree) >> 15u; }

static inline int32_t fz_half(uint32_t sum) { const uint32_t half = sum >> 1u; return (int32_t)half; }

/* Passes a missing reading and every one above `foot`. It may pass negative ones too. */
static FZ_INLINE bool fz_may_exceed(int32_t x, int32_t foot) {
    return ((foot >= 0) && ((uint16_t)x > (uint16_t)foot)) || ((foot < 0) && ((x > foot) || (x == FZ_MISSING)));
}

static FZ_INLINE bool fz_may_stay_under(int32_t x, int32_t foot) { return x < foot; } /* or is missing */

/* `strength` times a degree that is 0 up to `foot`, `start` a code higher, gains `slope` / 65536 a code, and is 1 from `top`. */
static FZ_INLINE uint32_t fz_rising(uint32_t strength, int32_t x, int32_t foot, int32_t top, uint32_t start, uint32_t slope, uint32_t missing) {
    const uint32_t steps = (uint32_t)x - (uint32_t)foot - 1u;
    return (x >= top) ? strength
         : ((x > foot) ? fz_times(strength, start + ((steps * slope) >> 16u))
         : (FZ_RARE(x == FZ_MISSING) ? fz_times(strength, missing) : 0u));
}

/* `strength` times a degree that is 0 from `foot` up, `start` a code lower, gains `slope` / 65536 a code, and is 1 up to `top`. */
static FZ_INLINE uint32_t fz_falling(uint32_t strength, int32_t x, int32_t foot, int32_t top, uint32_t start, uint32_t slope, uint32_t missing) {
    const uint32_t steps = (uint32_t)foot - (uint32_t)x - 1u;
    return (x >= foot) ? 0u
         : ((x > top) ? fz_times(strength, start + ((steps * slope) >> 16u))
         : (FZ_RARE(x == FZ_MISSING) ? fz_times(strength, missing) : strength));
}

static inline uint32_t fz_if_present(uint32_t strength, int32_t x, uint32_t degree, uint32_t missing) {
    return fz_times(strength, (x == FZ_MISSING) ? missing : degree);
}

/* The category that a code names; one that is `count` or more is missing. */
static inline uint32_t fz_category(int16_t x) { return (uint16_t)x; }

static inline uint32_t fz_in_set(int16_t x, uint32_t count, uint32_t members, uint32_t missing) {
    return (fz_category(x) < count) ? (((members >> fz_category(x)) & 1u) * FZ_ONE) : missing;
}

/* 2^-y in Q21, for y in Q16. Without the three lowest bits of y, it never rises with y. */
static uint32_t fz_exp2(uint64_t y) {
    const uint32_t fraction = (uint32_t)y & 0xFFF8u;
    uint32_t sum = 3496u - ((fraction * 452u) >> 16u);
    sum = 15698u - ((fraction * sum) >> 16u);
    sum = 45421u - ((fraction * sum) >> 16u);
    sum = 65536u - ((fraction * sum) >> 16u);
    return (y < 0x160000u) ? ((sum << 5u) >> ((uint32_t)y >> 16u)) : 0u;
}

/* The degree for a height and an exponent in Q16. Each squaring gives one bit of the logarithm. */
static uint32_t fz_power(uint32_t height, uint32_t exponent) {
    uint32_t degree = (height == 0u) ? 0u : FZ_ONE;
    if ((height > 0u) && (height < FZ_FULL)) {
        uint32_t mantissa = height;
        uint32_t logarithm = 0u;
        for (uint32_t shifts = 0u; (shifts < 31u) && (mantissa < FZ_FULL); shifts++) {
            mantissa <<= 1u;
            logarithm += 65536u;
        }
        for (uint32_t bit = 32768u; bit != 0u; bit >>= 1u) {
            mantissa = (mantissa >> 16u) * (mantissa >> 16u);
            if (mantissa >= FZ_FULL) { logarithm -= bit; } else { mantissa <<= 1u; }
        }
        degree = fz_exp2(((uint64_t)logarithm * exponent) >> 16u) >> 6u;
    }
    return degree;
}

/* `strength` times an edge's height to a power. `start` and `slope` are Q31, and the edge rises
   if its top lies above its foot. */
static uint32_t fz_powered_edge(uint32_t strength, int32_t x, int32_t foot, int32_t top, uint32_t start, uint32_t slope, uint32_t exponent, uint32_t missing) {
    const int32_t sign = (top > foot) ? (int32_t)1 : (int32_t)-1;
    const int32_t steps = sign * (x - foot);
    const int32_t width = sign * (top - foot);
    const uint32_t height = (steps >= width) ? FZ_FULL : ((steps > 0) ? (start + (((uint32_t)steps - 1u) * slope)) : 0u);
    return fz_times(strength, (x == FZ_MISSING) ? missing : fz_power(height, exponent));
}

/* `part` / `total` in Q15, rounded, by long division; part <= total < 2^31. */
static uint16_t fz_divide_q15(uint32_t part, uint32_t total) {
    uint32_t rest = part;
    uint32_t quotient = 0u;
    for (uint32_t bit = 0x10000u; bit != 0u; bit >>= 1u) {
        if (rest >= total) { rest -= total; quotient += bit; }
        rest <<= 1u;
    }
    return (uint16_t)((quotient + 1u) >> 1u);
}

/* A float's bits, copied as bytes so that no floating-point register or routine is needed. */
static inline uint32_t fz_bits_at(const float *x) {
    uint32_t bits = 0u;
    const unsigned char *from = (const unsigned char *)x;
    unsigned char *to = (unsigned char *)&bits;
    to[0] = from[0]; to[1] = from[1]; to[2] = from[2]; to[3] = from[3];
    return bits;
}

/* The code for a float: (reading * rate / 2^shift + bias) / 2^point, rounded down and held to
   +-32767. A category must be a whole number below `categories`. */
static int16_t fz_code(uint32_t bits, uint32_t rate, int32_t shift, int64_t bias, uint32_t point, uint32_t categories) {
    const uint32_t exponent = (bits >> 23u) & 0xFFu;
    const uint64_t product = (uint64_t)rate * ((bits & 0x7FFFFFu) | ((exponent != 0u) ? 0x800000u : 0u));
    const int32_t places = shift - ((exponent != 0u) ? (int32_t)exponent : 1);
    const uint32_t dropped = (places > 63) ? 63u : ((places < 0) ? 0u : (uint32_t)places);
    const uint64_t size = product >> dropped;
    const int64_t sum = (bits < 0x80000000u) ? (bias + (int64_t)size) : (bias - (int64_t)size);
    const uint64_t steps = (sum < 0) ? 0u : ((uint64_t)sum >> point); /* from the code -32767 */
    const int32_t code = ((steps > 65534u) ? 65534 : (int32_t)steps) - 32767;
    const bool whole = (((size >> point) << point) << dropped) == product;
    const bool known = (categories == 0u) || (whole && (code >= 0) && ((uint32_t)code < categories));
    return (known && ((bits & 0x7FFFFFFFu) <= 0x7F800000u)) ? (int16_t)code : (int16_t)FZ_MISSING;
}
