// The quick look for a change in an itemset's share, a warp to a bitmap: the twin of
// gpumine/algorithms/itemsets/measures/screen.py, which explains the bounds.
#pragma once
#include "itemsets/measures/milestones.cuh"

const int BARREN = -1, STEADY = 0, PROMISING = 1;
const double ROUNDING_SLACK = 0.999;

// Judges the cuts that have `early` to `late` rows before them, and `count` to `through` occurrences.
__device__ inline int weigh_cuts(const ChangeQuery& change, i64 support, i64 count, i64 through, i64 early, i64 late) {
    i64 size = change.rows, unobserved = change.unobserved;
    early = max(early, change.earliest), late = min(late, change.latest);
    if (early > late) return BARREN;
    i64 fewest_before = max(early - unobserved, 1ll), fewest_after = max(size - late - unobserved, 1ll);
    if (through < change.min_support[fewest_before] && support - count < change.min_support[fewest_after]) return BARREN;
    double share = (double)support / size, observed_share = (double)support / max(size - unobserved, 1ll);
    double ahead = through - share * early, behind = share * late - count;
    double deviation = (ahead > behind ? ahead : behind) + observed_share * unobserved;
    i64 product = min(fewest_before * (size - early - unobserved), (late - unobserved) * fewest_after);
    double balance = (double)max(product, 1ll) / size;
    bool large = deviation >= ROUNDING_SLACK * (1 - (double)change.numerator / change.denominator) * share * balance;
    bool significant = 2 * deviation * deviation >= change.statistic * share * (1 - observed_share) * balance;
    return large && significant ? PROMISING : STEADY;
}

__device__ inline int screen(const ChangeQuery& change, const Conjunction& bitmap, i64 words, i64 support) {
    LaneWords own(bitmap, words);
    int verdict = BARREN;
    i64 count = own.earlier;
    for (i64 at = own.start; at < own.stop; at++) {
        i64 through = count + __popcll(bitmap[at]);
        verdict = max(verdict, weigh_cuts(change, support, count, through, 64 * at, 64 * at + 64));
        count = through;
    }
    for (int step = 16; step; step >>= 1) verdict = max(verdict, __shfl_xor_sync(WHOLE_WARP, verdict, step));
    return verdict;
}
