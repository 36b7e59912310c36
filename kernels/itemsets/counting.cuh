// Counting each node's candidates: the twin of gpumine/algorithms/itemsets/cpu/bitmaps.py.
#pragma once
#include "itemsets/level.cuh"

const int TILE_NODES = 16, TILE_COLUMNS = 8, COLUMN_TILES = 4;  // of a warp on the tensor cores

// Tiles of a long bitmap add their parts up.
__device__ inline void put_count(const Arguments& a, int* target, int count) {
    if (a.tiles > 1) atomicAdd(target, count);
    else *target = count;
}

// A thread's share of a node's bitmap, in registers. Past the end it holds zeros, and reads the last pair again:
// a branch there would make each load wait for the one before.
struct Held {
    const u64 *left, *right;
    int at[PAIRS];
    ulonglong2 pairs[PAIRS];

    __device__ Held(const Node& node, const Share& share) : right(node.row(node.own)) {
        const Arguments& a = node.a;
        left = a.joined ? a.joints + node.index * a.words : node.parent();
#pragma unroll
        for (int k = 0; k < PAIRS; k++) {
            at[k] = (int)min(share.word(k), a.words - 2);
            pairs[k] = load_pair(left, at[k]) & load_pair(right, at[k]);
            if (share.word(k) >= a.words) pairs[k] = make_ulonglong2(0, 0);
        }
    }
};

extern "C" __global__ void count_support(const Arguments a) {
    Share share(a);
    if (!share.exists) return;
    Node node(a, share.node);
    if (node.from >= node.to) return;
    Held held(node, share);
    for (int j = node.from; j < (a.joined ? node.own + 1 : node.to); j++) {
        const u64* row = node.row(j);
        int found = 0;
#pragma unroll
        for (int k = 0; k < PAIRS; k++) {
            ulonglong2 both = held.pairs[k] & load_pair(row, held.at[k]);
            found += __popcll(both.x) + __popcll(both.y);
        }
        found = group_sum(found, share.lanes);
        if (share.lane == 0) put_count(a, (a.joined ? a.joint_supports : a.supports) + node.cell(j), found);
    }
}

extern "C" __global__ void count_gaps(const Arguments a) {
    Share share(a);
    if (!share.exists) return;
    Node node(a, share.node);
    if (node.from >= node.to) return;
    Held held(node, share);
    Plan plan = plan_of(a, node.family);
    i64 edge = share.first - 2 * share.lane - 1;  // the word before the tile
    u64 held_edge = edge < 0 ? 0 : held.left[edge] & held.right[edge];
    int methods[PAIRS];
#pragma unroll
    for (int k = 0; k < PAIRS; k++) methods[k] = plan.methods[held.at[k] >> 3];
    for (int j = node.from; j < (a.joined ? node.own + 1 : node.to); j++) {
        if (!node.needs_measuring(j)) continue;
        Conjunction bitmap{held.left, held.right, node.row(j)};
        ulonglong2 both[PAIRS];
#pragma unroll
        for (int k = 0; k < PAIRS; k++) both[k] = held.pairs[k] & load_pair(bitmap.c, held.at[k]);
        u64 earlier = held_edge & bitmap.c[max(edge, 0ll)];
        int found = 0, resumed = 0;  // a bit for each word that follows an empty one
#pragma unroll
        for (int k = 0; k < PAIRS; k++) {
            u64 first = both[k].x, second = both[k].y;
            u64 before = rotate_group(share.lane == share.lanes - 1 ? earlier : second, share.lanes);
            earlier = second;
            if (!(first | second)) continue;
            found += __popcll(first & periodic_bits(plan, methods[k], held.at[k], before, first));
            found += __popcll(second & periodic_bits(plan, methods[k], held.at[k] + 1, first, second));
            resumed |= (first && !before) << 2 * k | (second && !first) << (2 * k + 1);
        }
        for (; plan.far && resumed; resumed &= resumed - 1) {
            int word = __ffsll(resumed) - 1;
            found += bridges(plan, bitmap, share.word(word / 2) + word % 2);
        }
        found = group_sum(found, share.lanes);
        if (share.lane == 0) put_count(a, (a.joined ? a.joint_period_supports : a.period_supports) + node.cell(j), found);
    }
}

#ifdef __CUDA_ARCH__
// Adds to a 16 x 8 tile of counts the bits that each row shares with each column, over 256 bits. Lane 4g + t gives
// word t of rows g (`top`) and g + 8 (`bottom`) and of column g, and holds those rows' counts for columns 2t and 2t + 1.
__device__ inline void add_shared_bits(int (&counts)[4], u64 top, u64 bottom, u64 column) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+r"(counts[0]), "+r"(counts[1]), "+r"(counts[2]), "+r"(counts[3])
        : "r"((unsigned)top), "r"((unsigned)bottom), "r"((unsigned)(top >> 32)), "r"((unsigned)(bottom >> 32)),
          "r"((unsigned)column), "r"((unsigned)(column >> 32)));
#endif
}
#endif

// `count_support` on the 1-bit tensor cores. A warp takes one tile of 16 nodes' bitmaps, against each of their families.
extern "C" __global__ void count_on_tensors(const Arguments a) {
    i64 warp = thread_index() >> 5, stacks = (a.nodes + TILE_NODES - 1) / TILE_NODES;
    if (warp >= stacks * a.tiles) return;
    i64 first = warp % stacks * TILE_NODES, stop = min(first + TILE_NODES, a.nodes), tile_words = 2 * PAIRS * a.lanes;
    i64 first_word = warp / stacks * tile_words, stop_word = min(first_word + tile_words, a.words);
    int g = lane_index() >> 2, t = lane_index() & 3;
    Node top(a, min(first + g, stop - 1)), bottom(a, min(first + g + 8, stop - 1));
    const u64 *top_row = top.row(top.own), *bottom_row = bottom.row(bottom.own);

    for (i64 next = first; next < stop;) {
        Node lead(a, next);
        next = lead.family.end - a.start;
        bool top_counts = first + g < stop && top.entry.family == lead.entry.family && top.from < top.to;
        bool bottom_counts = first + g + 8 < stop && bottom.entry.family == lead.entry.family && bottom.from < bottom.to;
        int width = group_sum(top_counts || bottom_counts, 32) ? lead.family.end - lead.family.begin : 0;
        for (int j = lead.from; j < width; j += COLUMN_TILES * TILE_COLUMNS) {
            const u64* columns[COLUMN_TILES];
            int counts[COLUMN_TILES][4] = {};
#pragma unroll
            for (int k = 0; k < COLUMN_TILES; k++) columns[k] = lead.row(min(j + TILE_COLUMNS * k + g, width - 1));
            for (i64 at = first_word + 2 * t; at < stop_word; at += 8) {
                ulonglong2 parent = load_pair(lead.parent(), at);
                ulonglong2 upper = parent & load_pair(top_row, at), lower = parent & load_pair(bottom_row, at);
#pragma unroll
                for (int k = 0; k < COLUMN_TILES; k++) {
                    if (j + TILE_COLUMNS * k >= width) break;
                    ulonglong2 column = load_pair(columns[k], at);
                    add_shared_bits(counts[k], upper.x, lower.x, column.x);
                    add_shared_bits(counts[k], upper.y, lower.y, column.y);
                }
            }
#pragma unroll
            for (int k = 0; k < 2 * COLUMN_TILES; k++) {
                int sibling = j + TILE_COLUMNS * (k / 2) + 2 * t + k % 2;
                if (top_counts && sibling < width) put_count(a, a.supports + top.cell(sibling), counts[k / 2][k % 2]);
                if (bottom_counts && sibling < width) put_count(a, a.supports + bottom.cell(sibling), counts[k / 2][2 + k % 2]);
            }
        }
    }
}
