// Making bitmaps: from transactions, and by re-packing each family of a level onto its own transactions.
// The twins are `pack` in gpumine/algorithms/itemsets/layout.py, and gpumine/algorithms/itemsets/cpu/repacking.py.
#pragma once
#include "itemsets/level.cuh"

// A warp to a transaction. Items that aren't searched have a rank of -1.
extern "C" __global__ void pack_rows(const Arguments a) {
    i64 index = thread_index() >> 5, column = a.start + index;
    if (index >= a.nodes) return;
    i64 row = a.row_numbers[index];
    for (i64 at = a.offsets[row] + lane_index(); at < a.offsets[row + 1]; at += 32) {
        i64 rank = a.ranks[a.row_items[at - a.first_offset]];
        if (rank >= 0) atomicOr(a.packed_bits + rank * a.words + (column >> 6), 1ull << (column & 63));
    }
}

// A warp to a family: lists the columns that it keeps.
extern "C" __global__ void list_columns(const Arguments a) {
    i64 index = thread_index() >> 5;
    if (index >= a.nodes) return;
    const u64* kept = a.bitmaps + index * a.words;
    LaneWords own(Conjunction{kept, kept, kept}, a.words);
    int* out = a.columns + index * 64 * a.packed_words + own.earlier;
    for (i64 at = own.start; at < own.stop; at++)
        for (u64 word = kept[at]; word; word &= word - 1) *out++ = (int)(64 * at + __ffsll(word) - 1);
}

// A warp to one packed word of every entry of a family. A ballot over 32 kept columns makes half of it.
extern "C" __global__ void gather_bits(const Arguments a) {
    i64 warp = thread_index() >> 5, index = warp / a.packed_words, word = warp % a.packed_words;
    if (index >= a.nodes) return;
    Family family = a.families[index];
    const int* columns = a.columns + index * 64 * a.packed_words;
    i64 place = 64 * word + lane_index();
    int low = place < family.support ? columns[place] : -1, high = place + 32 < family.support ? columns[place + 32] : -1;
    for (i64 entry = family.begin; entry < family.end; entry++) {
        const u64* row = a.bits + a.entries[entry].slot * a.words;
        u64 bits = __ballot_sync(WHOLE_WARP, low >= 0 && row[low >> 6] >> (low & 63) & 1);
        bits |= (u64)__ballot_sync(WHOLE_WARP, high >= 0 && row[high >> 6] >> (high & 63) & 1) << 32;
        if (lane_index() == 0) a.packed_bits[entry * a.packed_words + word] = bits;
    }
}

// A thread to a kept column: its reach among the kept columns, by bisection.
extern "C" __global__ void carry_reach(const Arguments a) {
    i64 index = thread_index() / (64 * a.packed_words), place = thread_index() % (64 * a.packed_words);
    if (index >= a.nodes || place >= a.families[index].support) return;
    const int* columns = a.columns + index * 64 * a.packed_words;
    int reach = plan_of(a, a.families[index]).reach[columns[place]], low = 0, high = (int)place;
    while (low < high) {
        int middle = (low + high) / 2;
        if (columns[middle] < reach) low = middle + 1;
        else high = middle;
    }
    a.packed_reach[thread_index()] = low;
}

// A thread to a kept column: turns `columns`, which the kernels above have finished with, into the new origins.
extern "C" __global__ void carry_origins(const Arguments a) {
    i64 index = thread_index() / (64 * a.packed_words), place = thread_index() % (64 * a.packed_words);
    if (index >= a.nodes || place >= a.families[index].support) return;
    a.columns[thread_index()] = (int)origin_of(a, a.families[index], a.columns[thread_index()]);
}

// A thread to a block of a family's kept columns.
extern "C" __global__ void plan_blocks(const Arguments a) {
    i64 block = thread_index(), blocks = a.packed_words / 8, index = block / blocks;
    if (index >= a.nodes) return;
    const int* reach = a.packed_reach + index * 64 * a.packed_words;
    u64* planes = a.packed_planes + block * PLANES * 8;
    a.packed_methods[block] = choose_method(reach, (int)(block % blocks) * BLOCK, a.families[index].support, planes);
}

// A thread to a family: points it at what the kernels above have made.
extern "C" __global__ void renumber(const Arguments a) {
    i64 index = thread_index();
    if (index >= a.nodes) return;
    Family& family = a.families[index];
    family.plan = (int)index;
    for (int entry = family.begin; entry < family.end; entry++) {
        a.packed_items[entry] = a.items[a.entries[entry].slot];
        a.entries[entry].slot = entry;
    }
}
