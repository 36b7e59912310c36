// The frequent cells of every period: the twin of gpumine/algorithms/cycles/misses.py.
#include "warp.cuh"

// Every field is eight bytes; the host fills them by name.
struct Arguments {
    const u64* bits;
    const int* items;
    const i64* needs;
    i64 n_items, words, steps, first, periods, stretches, room;
    i64* found;
    int* cells;
};

// A thread counts misses for 64 offsets of one item and period, in bit-sliced counters that
// overflow on the first miss too many. `found` counts on past `room`, so that the host can retry.
extern "C" __global__ void count_cells(const Arguments a) {
    i64 index = thread_index(), first = index % a.stretches * 64;
    i64 item = index / a.stretches % a.n_items, which = index / a.stretches / a.n_items, period = a.first + which;
    u64 alive = 0, planes[32];
    int digits = 0;
    if (which < a.periods && first < period && a.needs[which] <= a.steps / period) {
        i64 segments = a.steps / period, allowed = segments - a.needs[which];
        digits = 64 - __clzll(allowed);
        for (int digit = 0; digit < digits; digit++) planes[digit] = allowed >> digit & 1 ? 0 : ~0ull;
        alive = period - first >= 64 ? ~0ull : (1ull << (period - first)) - 1;
        const u64* bitmap = a.bits + item * a.words;
        for (i64 at = first; alive && at < segments * period; at += period) {
            u64 carry = alive & ~(bitmap[at >> 6] >> (at & 63) | bitmap[(at >> 6) + 1] << 1 << (63 - (at & 63)));
            for (int digit = 0; carry && digit < digits; digit++) {
                planes[digit] ^= carry;
                carry &= ~planes[digit];
            }
            alive &= ~carry;
        }
    }
    for (i64 place = reserve(a.found, __popcll(alive)); alive && place < a.room; alive &= alive - 1, place++) {
        int bit = __ffsll(alive) - 1, *cell = a.cells + 4 * place;
        i64 support = a.needs[which] + (1ll << digits) - 1;
        for (int digit = 0; digit < digits; digit++) support -= (planes[digit] >> bit & 1) << digit;
        cell[0] = (int)period, cell[1] = (int)first + bit, cell[2] = a.items[item], cell[3] = (int)support;
    }
}
