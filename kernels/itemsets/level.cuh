// One level of the search tree, as its kernels see it.
//
// A level is a list of entries in families. A family is the children of one itemset, whose bitmap
// is stored. Each entry of the batch is a node, and its candidates are its siblings.
#pragma once
#include "itemsets/measures/gaps.cuh"

const int ALL = 0, CLOSED = 1, MAXIMAL = 2, UNLIMITED = 0x7fffffff, TALLIED = 32;
const int PAIRS = 4;  // 16-byte loads that one lane makes of a bitmap

struct Entry {
    int slot, support, ps, family;
};

// Entries begin:first are kept only to test closedness and maximality. Entries tail:end pass all together, and need no
// visit. Once a level has been re-packed, each family has a plan of its own, which its descendants share.
struct Family {
    int begin, first, tail, end, required, optional, support, ps, plan;
};

struct Head {
    int support, measure, detail, required, optional;
};

// What becomes of a node, and where its children and its output go.
struct Verdict {
    int support, ps, required, optional, excluded, children, absorbed, head_count, entry, family, head, code;
};

enum Total { ENTRIES, FAMILIES, OUTPUT, TALLY, WIDTH, LENGTH, SUPPORT };

// Every field is eight bytes; the host fills them by name.
struct Arguments {
    const u64* bits;
    const int* items;
    const int* reach;
    const int* methods;
    const u64* planes;
    const int* origins;  // of each re-packed column, the root's column that it was; null at the root
    i64 words, breaks, far, lanes, tiles;

    i64 min_ps, kind, min_length, max_length, below, full, floor, tie_length, listing, worth, bias;

    const i64* times;  // of the root's columns
    const i64* sinces;  // for each column, where there are several databases end to end
    const i64* untils;
    i64 measure, period, scale, most_gaps, since, until, may_skip, tolerance, least, ratio_over, ratio_under;
    i64 min_occurrences, min_duration, runs_on;
    const unsigned char* neighbours;
    i64 stride;

    const int* rows_through;
    const int* min_support;
    i64 rows, earliest, latest, numerator, denominator, unobserved, lengths;
    const i64* statistics;

    Entry* entries;
    Family* families;
    const u64* bitmaps;
    const int* paths;
    i64 path_stride, start, nodes;

    // Of sibling j and node n, at j * nodes + n, so that neighbouring threads read neighbours.
    int* supports;
    int* period_supports;
    // The same for each node joined with all its children, when seeking maximal itemsets.
    u64* joints;
    int* joint_supports;
    int* joint_period_supports;
    i64 joined;

    int* milestones;
    Verdict* verdicts;
    i64* totals;

    Entry* next_entries;
    Family* next_families;
    u64* next_bitmaps;
    int* next_paths;
    i64 next_path_stride;
    Head* heads;
    int* codes;

    // For packing transactions `start` onwards, and for re-packing a level.
    const i64* offsets;
    const int* row_items;
    const int* row_numbers;
    const int* ranks;
    i64 first_offset, packed_words;
    int* columns;
    u64* packed_bits;
    int* packed_items;
    int* packed_reach;
    int* packed_methods;
    u64* packed_planes;
};

__device__ inline Plan plan_of(const Arguments& a, const Family& family) {
    i64 first = family.plan * a.words;
    return Plan{a.reach + 64 * first, a.methods + first / 8, a.planes + PLANES * first, a.far != 0};
}

__device__ inline i64 origin_of(const Arguments& a, const Family& family, i64 column) {
    return a.origins ? a.origins[64 * family.plan * a.words + column] : column;
}

// Whether it matters only that an itemset passes, and not what it measures.
__device__ inline bool only_counts(const Arguments& a) { return !(a.listing || a.full || a.floor || a.below < UNLIMITED); }

// Bounds the ps of a superset of an itemset. Each occurrence that it lost took at most two periodic gaps along.
__device__ inline i64 least_ps(const Arguments& a, i64 support, i64 ps, i64 remaining) {
    return max(remaining - 1 - a.breaks, ps - 2 * (support - remaining));
}

__device__ inline i64 worth_of(const Arguments& a, i64 length, i64 ps) { return (min(length, a.max_length) - 1) * (ps + a.bias); }

struct Node {
    const Arguments& a;
    i64 index;
    Entry entry;
    Family family;
    int own;       // its place in the family
    int from, to;  // the places of its candidates
    bool live;

    __device__ Node(const Arguments& a, i64 index) : a(a), index(index), entry(a.entries[a.start + index]) {
        family = a.families[entry.family];
        own = (int)(a.start + index) - family.begin;
        int required = family.required + 1, width = family.end - family.begin;
        bool beaten = entry.ps < a.floor || (entry.ps == a.floor && required > a.tie_length);
        int longest = required + family.optional + width - own - 1;
        bool too_short = longest < a.min_length;
        beaten |= worth_of(a, longest, entry.ps) < a.worth;
        bool visited = family.begin + own >= family.first && family.begin + own < family.tail;
        live = visited && !beaten && !too_short && required <= a.max_length;
        from = a.kind == ALL ? own + 1 : 0;
        to = !live || (a.kind == ALL && required == a.max_length) ? 0 : width;
    }

    __device__ i64 cell(int j) const { return j * a.nodes + index; }
    __device__ int slot(int j) const { return a.entries[family.begin + j].slot; }
    __device__ const u64* row(int j) const { return a.bits + slot(j) * a.words; }
    __device__ const u64* parent() const { return a.bitmaps + entry.family * a.words; }
    __device__ int support(int j) const { return a.supports[cell(j)]; }

    // A lower bound on a candidate's ps, or -1 where it has to be measured.
    __device__ int bound(int j) const {
        int count = support(j);
        if (!(a.breaks || a.measure) || (j < own && a.kind == CLOSED)) return count - 1;
        if (a.measure) return -1;
        i64 least = least_ps(a, entry.support, entry.ps, count);
        return least < a.min_ps || (!only_counts(a) && j > own) ? -1 : (int)least;
    }
    __device__ bool borders(int j) const {
        if (!a.stride) return true;
        int other = a.items[slot(j)];
        return a.neighbours[a.items[entry.slot] * a.stride + (other >> 3)] >> (other & 7) & 1;
    }
    // Among neighbours no extension is perfect, since it may exclude others.
    __device__ bool perfect(int j) const { return j != own && !a.stride && support(j) == entry.support; }
    __device__ bool contends(int j) const { return j != own && support(j) > a.min_ps && !perfect(j) && borders(j); }
    __device__ bool needs_measuring(int j) const {
        return a.joined ? j <= own && a.joint_supports[cell(j)] > a.min_ps : contends(j) && bound(j) < 0;
    }
    __device__ int ps(int j) const { return bound(j) < 0 ? a.period_supports[cell(j)] : bound(j); }
    __device__ bool passes(int j) const { return contends(j) && ps(j) >= a.min_ps; }

    // The ps of the joint itemset with earlier sibling j, or alone where j is `own`.
    __device__ int joint_ps(int j) const {
        int count = a.joint_supports[cell(j)];
        return (a.breaks || a.measure) && count > a.min_ps ? a.joint_period_supports[cell(j)] : count - 1;
    }
};

// A thread's share of a bitmap. A group of lanes takes one tile of one node, and tiles change
// slowest, so the groups in flight read the same columns of the item matrix.
struct Share {
    i64 node, first;
    int lanes, lane;
    bool exists;

    __device__ Share(const Arguments& a) : lanes((int)a.lanes), lane(threadIdx.x & (lanes - 1)) {
        i64 group = thread_index() >> (__ffsll(a.lanes) - 1), tile = a.tiles > 1 ? group / a.nodes : 0;
        node = group - tile * a.nodes;
        exists = group < a.nodes * a.tiles;
        first = 2 * (tile * PAIRS * lanes + lane);
    }
    __device__ i64 word(int pair) const { return first + 2 * pair * lanes; }
};

__device__ inline ulonglong2 load_pair(const u64* bitmap, i64 word) { return *(const ulonglong2*)(bitmap + word); }

__device__ inline ulonglong2 operator&(ulonglong2 a, ulonglong2 b) { return make_ulonglong2(a.x & b.x, a.y & b.y); }
