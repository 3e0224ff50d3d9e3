/* Fixed-point arithmetic. A vote starts as its rule's 16-bit weight and is multiplied by each
   degree, so it never grows, and no product passes 2^31. */
typedef int16_t fz_input;
typedef uint16_t fz_stored; /* a degree or a weight in a table */
typedef uint32_t fz_height; /* a membership, before its power: 2^31 is 1 */
typedef unsigned fz_value;  /* a vote, or a degree: 2^15 is 1 */
typedef int32_t fz_sum;

#define FZ_ONE 32768u
#define FZ_FULL_HEIGHT (UINT32_C(1) << 31)
#define FZ_MISSING (-32767 - 1)
#define FZ_GET_STORED(item) FZ_GET(unsigned, item)
#define FZ_GET_INPUT(item) FZ_GET(int16_t, item)
#define FZ_GET_SUM(item) FZ_GET(int32_t, item)

/* `start + steps * slope` for the first `span` codes in from `first`, then 1. */
typedef struct { uint32_t start, slope; int16_t first; uint16_t span; } fz_side;
typedef struct { fz_side rising, falling; } fz_shape;

FZ_INLINE int fz_is_missing(const int16_t *x) { return *x == FZ_MISSING; }
FZ_INLINE int16_t fz_reading(const int16_t *x) { return *x; }
FZ_INLINE void fz_set_missing(int16_t *x) { *x = FZ_MISSING; }

FZ_INLINE unsigned fz_category(const int16_t *x, unsigned count)
{
    return (uint16_t)*x < count ? (uint16_t)*x : count;
}

FZ_INLINE int32_t fz_rank(int32_t sum) { return sum; }
FZ_INLINE int fz_is_zero(unsigned degree) { return degree == 0; }
FZ_INLINE int32_t fz_half(int32_t sum) { return sum >> 1; }
FZ_INLINE unsigned fz_degree(uint32_t height) { return (unsigned)(height >> 16); }
FZ_INLINE int fz_is_partial(uint32_t height) { return height - 1 < FZ_FULL_HEIGHT - 1; }

FZ_INLINE unsigned fz_times(unsigned vote, unsigned degree)
{
    return (unsigned)((uint32_t)vote * degree >> 15);
}

/* Each weight has its own shift, so a small one keeps all its 16 bits. */
FZ_INLINE int32_t fz_widen(unsigned vote, unsigned shift)
{
    return (int32_t)((uint32_t)vote << shift);
}

FZ_INLINE uint32_t fz_height_at(int16_t code, const fz_shape *shape)
{
    const int lowest = FZ_GET(int16_t, shape->rising.first);
    const int highest = FZ_GET(int16_t, shape->falling.first);
    const fz_side *side = &shape->rising;
    unsigned steps = (unsigned)code - (unsigned)lowest;
    if (code < lowest || code > highest) return 0;
    if (steps >= FZ_GET(unsigned, side->span)) {
        side = &shape->falling;
        steps = (unsigned)highest - (unsigned)code;
        if (steps >= FZ_GET(unsigned, side->span)) return FZ_FULL_HEIGHT;
    }
    return FZ_GET(uint32_t, side->start) + steps * FZ_GET(uint32_t, side->slope);
}

FZ_INLINE uint32_t fz_whole_power(uint32_t height, unsigned times)
{
    unsigned result = fz_degree(height);
    while (--times) result = fz_times(result, fz_degree(height));
    return (uint32_t)result << 16;
}

/* code = (reading - centre) * rate + rest, where `rest` is what a float cannot hold of the
   offset. Readings are held to [lowest, highest] first, so nothing overflows. */
typedef struct { float lowest, highest, centre, rate, rest; uint16_t categories; } fz_scale;

FZ_INLINE int16_t fz_quantize(const float *x, const fz_scale *scale)
{
    const uint32_t bits = fz_bits_at(x);
    const unsigned count = FZ_GET(unsigned, scale->categories);
    float value;
    if (count) {
        const unsigned code = fz_float_category(bits, count);
        return (int16_t)(code == count ? FZ_MISSING : (int)code);
    }
    if (fz_is_nan(bits)) return FZ_MISSING;
    value = fz_finite(bits);
    if (value < FZ_GET_FLOAT(scale->lowest)) return -32767;
    if (value > FZ_GET_FLOAT(scale->highest)) return 32767;
    value = (value - FZ_GET_FLOAT(scale->centre)) * FZ_GET_FLOAT(scale->rate);
    value += FZ_GET_FLOAT(scale->rest);
    if (value < -32767.0f) return -32767;
    if (value > 32767.0f) return 32767;
    return (int16_t)(value < 0.0f ? value - 0.5f : value + 0.5f);
}
