// Period-support, one word at a time: the twin of gpumine/algorithms/itemsets/measures/gaps.py, which explains the
// methods and makes the plan.
#pragma once
#include "warp.cuh"

const int PLANES = 8, EVEN = 64, OPEN = 128, RANKED = 129;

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

__device__ inline u64 majority(u64 a, u64 b, u64 c) { return (a & b) | (c & (a | b)); }

// Counts the periodic gaps that end in word `at` of `bitmap`, which is `now`.
__device__ inline int periodic_gaps(const Plan& plan, const Conjunction& bitmap, i64 at, u64 now) {
    if (!now) return 0;
    u64 before = at ? bitmap[at - 1] : 0, periodic = 0;
    int method = plan.methods[at >> 3];
    const u64* planes = plan.planes + (at >> 3) * PLANES * 8 + (at & 7);
    if (method <= PLANES) {
        for (int k = 0; k < method; k++) periodic |= (now << (k + 1) | before >> (63 - k)) & planes[8 * k];
    } else if (method < OPEN) {
        int back = method - EVEN;
        periodic = now << 1;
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
    int hits = __popcll(now & periodic);
    if (plan.far && !before) {
        i64 reach = plan.reach[64 * at + __ffsll(now) - 1];
        for (i64 source = at - 2; source >= reach >> 6; source--) {
            u64 word = bitmap[source];
            if (word) return hits + (64 * source + 63 - __clzll(word) >= reach);
        }
    }
    return hits;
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
