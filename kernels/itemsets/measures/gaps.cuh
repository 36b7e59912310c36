// Period-support, one word at a time: the twin of gpumine/algorithms/itemsets/measures/gaps.py, which explains the
// methods.
#pragma once
#include "warp.cuh"

const int PLANES = 8, BLOCK = 512, EVEN = 64, OPEN = 128, RANKED = 129;

struct Plan {
    const int* reach;
    const int* methods;
    const u64* planes;
    bool far;
};

// The AND of three bitmaps, never stored.
struct Conjunction {
    const u64 *a, *b, *c;
    __device__ u64 operator[](i64 word) const { return a[word] & b[word] & c[word]; }
};

// One lane's words of a bitmap, and the occurrences before them. The whole warp must make one.
struct LaneWords {
    i64 start, stop, earlier;

    __device__ LaneWords(const Conjunction& bitmap, i64 words) {
        i64 each = (words + 31) / 32, own = 0;
        start = min(words, lane_index() * each), stop = min(words, start + each);
        for (i64 at = start; at < stop; at++) own += __popcll(bitmap[at]);
        earlier = running_sum(own) - own;
    }
};

// Gives the method for the block of columns from `start`, and writes its planes.
__device__ inline int choose_method(const int* reach, int start, int columns, u64* planes) {
    int stop = min(columns, start + BLOCK), shortest = columns, longest = 0, excess = 0;
    for (int column = start; column < stop; column++) {
        shortest = min(shortest, reach[column] ? column - reach[column] : columns);
        longest = max(longest, column - reach[column]);
        excess = max(excess, reach[column] - max(0, (column & -64) - 64));
    }
    if (!excess) return OPEN;
    if (shortest == longest && 2 < longest && longest < 64) return EVEN + longest;
    bool near = longest <= PLANES;
    for (int first = start; first < start + BLOCK; first += 64) {
        u64 masks[PLANES] = {};
        for (int column = first; column < min(first + 64, stop); column++) {
            int digits = near ? (1 << (column - reach[column])) - 1 : ~max(0, reach[column] - first + 64);
#pragma unroll
            for (int plane = 0; plane < PLANES; plane++) masks[plane] |= (u64)(digits >> plane & 1) << (column - first);
        }
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++) planes[8 * plane + (first - start) / 64] = masks[plane];
    }
    return near ? longest : RANKED;
}

__device__ inline u64 majority(u64 a, u64 b, u64 c) { return (a & b) | (c & (a | b)); }

// Marks those bits of word `at`, which is `now`, that end a periodic gap within it or the word `before`.
// Unrolling the loops would swell the code and registers of `count_gaps`, which has eight copies of this.
__device__ inline u64 periodic_bits(const Plan& plan, int method, i64 at, u64 before, u64 now) {
    u64 periodic = 0;
    const u64* planes = plan.planes + (at >> 3) * PLANES * 8 + (at & 7);
    if (method <= PLANES) {
#pragma unroll 1
        for (int k = 0; k < method; k++) periodic |= (now << (k + 1) | before >> (63 - k)) & planes[8 * k];
    } else if (method < OPEN) {
        int back = method - EVEN;
        periodic = now << 1;
#pragma unroll 1
        for (int covered = 1; covered < back; covered *= 2) periodic |= periodic << min(covered, back - covered);
        u64 carried = before >> (64 - back);
        if (carried) periodic |= ~0ull >> __clzll(carried);
    } else {
        u64 later = now - 1;
        periodic = before ? now : later;
        if (method == RANKED) {
            u64 distance = __clzll(before), enough = ~0ull;
#pragma unroll
            for (int k = 0; k < 6; k++) {
                u64 positions = ~(~0ull / ((1ull << (1 << k)) + 1));  // those with binary digit k set
                u64 digit = (now & positions) - (now & ~positions) - (distance >> k & 1);
                enough = majority(digit, planes[8 * k], enough);
            }
            periodic &= majority(later, planes[8 * 6], enough);
        }
    }
    return periodic;
}

// Whether the first bit of word `at`, which follows an empty one, ends a periodic gap.
__device__ inline bool bridges(const Plan& plan, const Conjunction& bitmap, i64 at) {
    int reach = plan.reach[64 * at + __ffsll(bitmap[at]) - 1];
#pragma unroll 1
    for (i64 source = at - 2; source >= reach >> 6; source--)
        if (u64 word = bitmap[source]) return 64 * source + 63 - __clzll(word) >= reach;
    return false;
}

// Counts the periodic gaps that end in word `at` of `bitmap`.
__device__ inline int periodic_gaps(const Plan& plan, int method, const Conjunction& bitmap, i64 at, u64 before, u64 now) {
    if (!now) return 0;
    return __popcll(now & periodic_bits(plan, method, at, before, now)) + (plan.far && !before && bridges(plan, bitmap, at));
}

// Whether a bitmap has that many periodic gaps in a row. One thread walks it.
__device__ inline bool has_run(const int* reach, const Conjunction& bitmap, i64 support, i64 ps, i64 gaps) {
    if (ps >= gaps * (support - ps)) return true;
    for (i64 at = 0, run = 0, last = -1, left = support; left && run + left >= gaps; at++) {
        for (u64 word = bitmap[at]; word; word &= word - 1, left--) {
            i64 column = 64 * at + __ffsll(word) - 1;
            run = reach[column] <= last ? run + 1 : 0;
            last = column;
            if (run >= gaps) return true;
        }
    }
    return false;
}
