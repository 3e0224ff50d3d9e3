/* Float arithmetic. A vote starts as its rule's weight and is multiplied by each degree. */
typedef float fz_input;
typedef float fz_stored; /* a degree or a weight in a table */
typedef float fz_height; /* a membership, before its power */
typedef float fz_value;  /* a degree or a vote */
typedef float fz_sum;

#define FZ_ONE 1.0f
#define FZ_ONE_BITS UINT32_C(0x3F800000)
#define FZ_NEGLIGIBLE UINT32_C(0x0D800000) /* 2^-100 */
#define FZ_GET_STORED(item) FZ_GET_FLOAT(item)
#define FZ_GET_INPUT(item) FZ_GET_FLOAT(item)
#define FZ_GET_SUM(item) FZ_GET_FLOAT(item)

/* 0 up to a, 1 from b to c, 0 from d. An open shoulder lies at the largest float. */
typedef struct { float a, b, c, d; } fz_shape;

FZ_INLINE int fz_is_missing(const float *x) { return fz_is_nan(fz_bits_at(x)); }
FZ_INLINE float fz_reading(const float *x) { return fz_finite(fz_bits_at(x)); }
FZ_INLINE void fz_set_missing(float *x) { *x = fz_float(UINT32_C(0x7FC00000)); }

FZ_INLINE unsigned fz_category(const float *x, unsigned count)
{
    return fz_float_category(fz_bits_at(x), count);
}

/* Floats that are not negative order as their bits do. */
FZ_INLINE int32_t fz_rank(float value) { return (int32_t)fz_bits(value); }
FZ_INLINE int fz_is_zero(float degree) { return fz_bits(degree) == 0; }
FZ_INLINE float fz_cut(float value) { return fz_bits(value) < FZ_NEGLIGIBLE ? 0.0f : value; }
FZ_INLINE float fz_times(float vote, float degree) { return vote * degree; }
FZ_INLINE float fz_half(float sum) { return 0.5f * sum; }
FZ_INLINE float fz_degree(float height) { return height; }

FZ_INLINE int fz_is_partial(float height)
{
    return fz_bits(height) != 0 && fz_bits(height) != FZ_ONE_BITS;
}

/* Each side subtracts its own foot first, so a reading next to an edge keeps its precision. */
FZ_INLINE float fz_height_at(float reading, const fz_shape *shape)
{
    float top = FZ_GET_FLOAT(shape->b), foot;
    if (reading < top) {
        foot = FZ_GET_FLOAT(shape->a);
        if (reading <= foot) return 0.0f;
    } else {
        top = FZ_GET_FLOAT(shape->c);
        if (reading <= top) return 1.0f;
        foot = FZ_GET_FLOAT(shape->d);
        if (reading >= foot) return 0.0f;
    }
    return fz_cut((reading - foot) / (top - foot));
}

FZ_INLINE float fz_whole_power(float height, unsigned times)
{
    float result = height;
    while (--times) result *= height;
    return result;
}
