/* Names lie in flash, in rows of `width` bytes. */
FZ_SHARED char *fz_copy_name(const char *names, size_t width, int count, int index, char *out)
{
    char *next = out;
    *next = '\0';
    if (index >= 0 && index < count) {
        const char *name = names + (size_t)index * width;
        while ((*next++ = FZ_GET(char, *name)) != '\0') name++;
    }
    return out;
}

FZ_SHARED int fz_find_name(const char *names, size_t width, int count, const char *wanted)
{
    int index;
    for (index = 0; index < count; index++, names += width) {
        size_t at;
        for (at = 0; FZ_GET(char, names[at]) == wanted[at]; at++)
            if (wanted[at] == '\0') return index;
    }
    return -1;
}
