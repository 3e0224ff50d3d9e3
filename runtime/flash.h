#if !defined(__AVR__)
#define FZ_FLASH
#define FZ_READ(type, table, item) (item)
#elif defined(__AVR_HAVE_ELPM__) /* On AVR tables stay in flash, and may lie past its first 64 KB. */
#define FZ_FLASH PROGMEM
#define FZ_READ(type, table, item) ((type)pgm_read_dword_far(pgm_get_far_address(table) + ((size_t)&(item) - (size_t)(table))))
#else
#define FZ_FLASH PROGMEM
#define FZ_READ(type, table, item) ((type)pgm_read_dword(&(item)))
#endif

#if defined(__AVR__) /* A table in flash that is passed to a function, which reads its bytes. */
typedef uint32_t fz_address;
#define FZ_ADDRESS(table) pgm_get_far_address(table)
#if defined(__AVR_HAVE_ELPM__)
#define FZ_BYTE(address, at) pgm_read_byte_far((address) + (at))
#else
#define FZ_BYTE(address, at) pgm_read_byte((uint16_t)(address) + (at))
#endif
#else
typedef const uint8_t *fz_address;
#define FZ_ADDRESS(table) ((const uint8_t *)(table))
#define FZ_BYTE(address, at) ((address)[(at)])
#endif

#if defined(__AVR__)
#define FZ_READ_FLOAT(table, item) fz_float(FZ_READ(uint32_t, table, item))
#else
#define FZ_READ_FLOAT(table, item) (item)
#endif

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define FZ_INLINE inline __attribute__((always_inline)) /* so that constant arguments are worked out ahead */
#define FZ_RARE(condition) (__builtin_expect((condition), 0) != 0)
#else
#define FZ_INLINE
#define FZ_RARE(condition) (condition)
#endif

#if defined(__OPTIMIZE_SIZE__) || defined(__AVR__)
#define FZ_SHARED /* Callers share one copy where flash counts, and get their own where speed does. */
#else
#define FZ_SHARED FZ_INLINE
#endif

/* The sum of a table's bytes, which any flipped bit changes. No compiler can work it out ahead. */
static uint32_t fz_checksum(fz_address table, size_t size) {
    uint32_t sum = 0u;
    for (volatile size_t at = 0u; at < size; at = at + 1u) { sum += FZ_BYTE(table, at); }
    return sum;
}

#define FZ_CHECKSUM(table) fz_checksum(FZ_ADDRESS(table), sizeof(table))

/* Names lie in rows of `width` bytes. A bad index gives an empty name. */
static char *fz_copy_name(fz_address names, size_t width, size_t first, size_t end, int index, char *out) {
    bool more = (index >= 0) && ((size_t)index < (end - first));
    out[0] = '\0';
    for (size_t at = 0u; more && (at < width); at++) {
        out[at] = (char)FZ_BYTE(names, ((first + (size_t)index) * width) + at);
        more = out[at] != '\0';
    }
    return out;
}

static int fz_find_name(fz_address names, size_t width, size_t first, size_t end, const char *name) {
    int found = -1;
    for (size_t row = first; (row < end) && (found < 0); row++) {
        const size_t index = row - first;
        for (size_t at = 0u; (at < width) && (found < 0) && ((uint8_t)FZ_BYTE(names, (row * width) + at) == (uint8_t)name[at]); at++) {
            if (name[at] == '\0') { found = (int)index; }
        }
    }
    return found;
}
