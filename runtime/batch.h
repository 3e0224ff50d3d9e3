/* A choice made with a mask. Compilers turn a chain of `?:` into branches, and do not vectorise. */
FZ_INLINE int32_t fz_pick(int condition, int32_t chosen, int32_t other)
{
    const int32_t mask = -(int32_t)condition;
    return (chosen & mask) | (other & ~mask);
}

/* One step of the search for the best class. A tie is left to the one-row code. */
#define FZ_TIED (-1)

FZ_INLINE void fz_lead(int32_t rank, int32_t index, int32_t *best, int32_t *winner)
{
    *winner = fz_pick(rank > *best, index, fz_pick((rank == *best) & (rank != 0), FZ_TIED, *winner));
    *best = fz_pick(rank > *best, rank, *best);
}
