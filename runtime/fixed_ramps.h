/* One side of a term. Steps count in from its first code: the degree climbs for `span` of them
   and is then 1, until the missing code at `end`. */
typedef struct { uint32_t slope; uint16_t start, span, end, missing; } fz_ramp;

FZ_INLINE unsigned fz_weaken(unsigned vote, unsigned degree) { return fz_times(vote, degree); }

FZ_INLINE unsigned fz_climb(uint32_t steps, const fz_ramp *ramp)
{
    return FZ_GET(unsigned, ramp->start) + fz_degree(steps * FZ_GET(uint32_t, ramp->slope));
}

FZ_RAMP unsigned fz_along(unsigned vote, int32_t steps, const fz_ramp *ramp)
{
    if ((uint32_t)steps < FZ_GET(uint32_t, ramp->span))
        return fz_times(vote, fz_climb((uint32_t)steps, ramp));
    if ((uint32_t)steps < FZ_GET(uint32_t, ramp->end)) return vote;
    if (steps < 0) return 0;
    return fz_times(vote, FZ_GET(unsigned, ramp->missing));
}

FZ_INLINE unsigned fz_rising(unsigned vote, const int16_t *x, int first, const fz_ramp *ramp)
{
    return fz_along(vote, fz_upward(x, first), ramp);
}

FZ_INLINE unsigned fz_falling(unsigned vote, const int16_t *x, int first, const fz_ramp *ramp)
{
    return fz_along(vote, fz_downward(x, first), ramp);
}

/* The same degrees without a branch, so that a loop over rows vectorises. Here steps wrap round
   16 bits, which puts the codes before the first beyond `end`. */
FZ_INLINE uint32_t fz_lane(const int16_t *x) { return (uint16_t)*x; }
FZ_INLINE unsigned fz_weaken_lane(unsigned vote, unsigned degree) { return fz_times(vote, degree); }

FZ_INLINE unsigned fz_choose(int condition, unsigned chosen, unsigned other)
{
    return (unsigned)fz_pick(condition, (int32_t)chosen, (int32_t)other);
}

FZ_INLINE unsigned fz_along_lane(uint32_t distance, const fz_ramp *ramp)
{
    const int32_t steps = (int32_t)(distance & 0xFFFFu), end = FZ_GET(int32_t, ramp->end);
    const unsigned flat = fz_choose(steps == end, FZ_GET(unsigned, ramp->missing), 0);
    return fz_choose(steps < FZ_GET(int32_t, ramp->span), fz_climb((uint32_t)steps, ramp),
                     fz_choose(steps < end, FZ_ONE, flat));
}

FZ_INLINE unsigned fz_rising_lane(uint32_t code, int first, const fz_ramp *ramp)
{
    return fz_along_lane(code - (uint32_t)first, ramp);
}

FZ_INLINE unsigned fz_falling_lane(uint32_t code, int first, const fz_ramp *ramp)
{
    return fz_along_lane((uint32_t)first - code, ramp);
}
