/* One step of a branch-free search for the best class. A tie is left to the one-row code. */
#define FZ_TIED (-1)

FZ_INLINE void fz_lead(int32_t rank, int32_t index, int32_t *best, int32_t *winner)
{
    const int32_t behind = (rank == *best) & (rank != 0) ? FZ_TIED : *winner;
    *winner = rank > *best ? index : behind;
    *best = rank > *best ? rank : *best;
}
