#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define FZ_INLINE static inline __attribute__((always_inline, unused))
#define FZ_SHARED static __attribute__((noinline, unused))
/* No instruction: it stops the compiler from copying rules to keep readings in registers. */
#define FZ_REREAD(x) __asm__("" : "+r"(x))
#else
#define FZ_INLINE static inline
#define FZ_SHARED static
#define FZ_REREAD(x) (void)(x)
#endif

/* Each condition gets a copy of the ramp routine, unless flash matters more than time. */
#if defined(__OPTIMIZE_SIZE__) || defined(__AVR__)
#define FZ_RAMP FZ_SHARED
#else
#define FZ_RAMP FZ_INLINE
#endif

/* Under -ffast-math clang turns (x - a) * k into x * k - a * k, which loses a narrow ramp. */
#if defined(__clang__) && __clang_major__ >= 13
#pragma clang fp reassociate(off)
#endif

/* AVR copies a constant table into RAM unless it is placed in flash and read from there. */
#if defined(__AVR__)
#include <avr/pgmspace.h>
#define FZ_FLASH PROGMEM
#define FZ_GET(type, item)                             \
    ((type)(sizeof(item) == 1 ? pgm_read_byte(&(item)) \
          : sizeof(item) == 2 ? pgm_read_word(&(item)) : pgm_read_dword(&(item))))
#define FZ_GET_FLOAT(item) pgm_read_float(&(item))
#else
#define FZ_FLASH
#define FZ_GET(type, item) ((type)(item))
#define FZ_GET_FLOAT(item) (item)
#endif

/* NaN and infinity are told by their bits, which -ffast-math cannot assume away. */
#define FZ_SIGN UINT32_C(0x80000000)
#define FZ_INFINITY UINT32_C(0x7F800000)

typedef union { float value; uint32_t bits; } fz_word;

FZ_INLINE uint32_t fz_bits(float value)
{
    fz_word word;
    word.value = value;
    return word.bits;
}

FZ_INLINE float fz_float(uint32_t bits)
{
    fz_word word;
    word.bits = bits;
    return word.value;
}

FZ_INLINE uint32_t fz_bits_at(const float *x)
{
    fz_word word;
    word.value = *x;
    return word.bits;
}

FZ_INLINE int fz_is_nan(uint32_t bits) { return bits << 1 > FZ_INFINITY << 1; }

/* Infinity is the largest finite reading. */
FZ_INLINE float fz_finite(uint32_t bits)
{
    return fz_float(bits << 1 == FZ_INFINITY << 1 ? bits - 1 : bits);
}

/* The category that a float names, or `count` if it names none. */
FZ_SHARED unsigned fz_float_category(uint32_t bits, unsigned count)
{
    unsigned code;
    if (bits >= fz_bits(16384.0f)) return bits == FZ_SIGN ? 0 : count;
    code = (unsigned)fz_float(bits);
    return code < count && fz_bits((float)code) == bits ? code : count;
}
