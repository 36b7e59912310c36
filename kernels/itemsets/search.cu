// The itemset search, a batch of one level at a time: the twin of gpumine/algorithms/itemsets/cpu/search.py,
// which explains the pruning. gpumine/algorithms/itemsets/cuda/search.py launches these.
//
// A level is a list of entries in families. A family is the children of one itemset, whose bitmap
// is stored. Each entry of the batch is a node, and its candidates are its siblings.
#include "itemsets/measures/screen.cuh"

const int ALL = 0, CLOSED = 1, MAXIMAL = 2, UNLIMITED = 0x7fffffff, TALLIED = 32;
const int MOST_DOUBLINGS = 16;
const int WIDEST_SORTED = 64;  // children that are put in order of support
const i64 WALK_COST = 4;
const int PAIRS = 4;  // 16-byte loads that one lane makes of a bitmap

struct Entry {
    int slot, support, ps, family;
};

// Entries begin:first are kept only to test closedness and maximality.
struct Family {
    int begin, first, end, required, optional;
};

struct Head {
    int support, measure, detail, required, optional;
};

// What becomes of a node, and where its children and its output go.
struct Verdict {
    int support, ps, required, optional, excluded, children, absorbed, head_count, entry, family, head, code;
};

enum Total { ENTRIES, FAMILIES, OUTPUT, TALLY, WIDTH, LENGTH };

// Every field is eight bytes; the host fills them by name.
struct Arguments {
    const u64* bits;
    const int* items;
    const int* reach;
    const int* methods;
    const u64* planes;
    i64 words, breaks, far, lanes, tiles;

    i64 min_ps, kind, min_length, max_length, below, full, floor, tie_length, listing;

    const int* rows_through;
    const int* min_support;
    i64 rows, earliest, latest, numerator, denominator, unobserved, lengths;
    const i64* statistics;

    const Entry* entries;
    const Family* families;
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
};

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
        bool too_short = required + family.optional + width - own - 1 < a.min_length;
        live = family.begin + own >= family.first && !beaten && !too_short && required <= a.max_length;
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
        if (!a.breaks || (j < own && a.kind == CLOSED)) return count - 1;
        i64 least = max(count - 1 - a.breaks, entry.ps - 2 * (i64)(entry.support - count));
        bool exact = a.listing || a.full || a.floor || a.below < UNLIMITED;
        return least < a.min_ps || (exact && j > own) ? -1 : (int)least;
    }
    __device__ bool contends(int j) const { return j != own && support(j) > a.min_ps && support(j) < entry.support; }
    __device__ int ps(int j) const { return bound(j) < 0 ? a.period_supports[cell(j)] : bound(j); }
    __device__ bool passes(int j) const { return contends(j) && ps(j) >= a.min_ps; }

    // The ps of the joint itemset with earlier sibling j, or alone where j is `own`.
    __device__ int joint_ps(int j) const {
        int count = a.joint_supports[cell(j)];
        return a.breaks && count > a.min_ps ? a.joint_period_supports[cell(j)] : count - 1;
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

// ANDs each node, held in registers, with its candidates, and counts bits or periodic gaps.
template <bool GAPS>
__device__ void sweep(const Arguments& a) {
    Share share(a);
    if (!share.exists) return;
    Node node(a, share.node);
    if (node.from >= node.to) return;
    const u64 *left = a.joined ? a.joints + node.index * a.words : node.parent(), *right = node.row(node.own);
    int* supports = a.joined ? a.joint_supports : a.supports;
    int* out = !GAPS ? supports : a.joined ? a.joint_period_supports : a.period_supports;
    ulonglong2 held[PAIRS];
#pragma unroll
    for (int k = 0; k < PAIRS && !GAPS; k++) {
        i64 at = share.word(k);
        held[k] = at < a.words ? load_pair(left, at) & load_pair(right, at) : make_ulonglong2(0, 0);
    }
    Plan plan{a.reach, a.methods, a.planes, a.far != 0};
    for (int j = node.from; j < (a.joined ? node.own + 1 : node.to); j++) {
        Conjunction bitmap{left, right, node.row(j)};
        int found = 0;
        if (GAPS) {
            if (a.joined ? supports[node.cell(j)] <= a.min_ps : !node.contends(j) || node.bound(j) >= 0) continue;
#pragma unroll 1  // unrolled, this takes so many registers that few warps fit
            for (int k = 0; k < 2 * PAIRS; k++) {
                i64 at = share.word(k >> 1) + (k & 1);
                if (at < a.words) found += periodic_gaps(plan, bitmap, at, bitmap[at]);
            }
        } else {
#pragma unroll
            for (int k = 0; k < PAIRS; k++) {
                if (share.word(k) >= a.words) continue;
                ulonglong2 both = held[k] & load_pair(bitmap.c, share.word(k));
                found += __popcll(both.x) + __popcll(both.y);
            }
        }
        found = group_sum(found, share.lanes);
        if (share.lane == 0 && a.tiles > 1) atomicAdd(out + node.cell(j), found);
        if (share.lane == 0 && a.tiles == 1) out[node.cell(j)] = found;
    }
}

extern "C" __global__ void count_support(const Arguments a) { sweep<false>(a); }

extern "C" __global__ void count_gaps(const Arguments a) { sweep<true>(a); }

// Stores each node joined with its children or, once judged, each node that has children.
extern "C" __global__ void store_bitmaps(const Arguments a) {
    Share share(a);
    if (!share.exists) return;
    Node node(a, share.node);
    if (a.joined ? !node.live : !a.verdicts[node.index].children) return;
    u64* out = a.joined ? a.joints + node.index * a.words : a.next_bitmaps + a.verdicts[node.index].family * a.words;
    for (int k = 0; k < PAIRS && share.word(k) < a.words; k++) {
        i64 at = share.word(k);
        ulonglong2 both = load_pair(node.parent(), at) & load_pair(node.row(node.own), at);
        for (int j = node.own + 1; a.joined && j < node.to; j++)
            if (node.passes(j)) both = both & load_pair(node.row(j), at);
        *(ulonglong2*)(out + at) = both;
    }
}

// A warp to a node. Before `judge` it counts milestones; after `compact` it fills in their heads.
extern "C" __global__ void scan_milestones(const Arguments a) {
    i64 index = thread_index() >> 5;
    if (index >= a.nodes) return;
    Node node(a, index);
    if (!node.live || (a.heads && !a.verdicts[index].head_count)) return;
    i64 statistic = a.lengths ? a.statistics[min(node.family.required + 1ll, a.lengths - 1)] : 0;
    ChangeQuery change{a.rows_through, a.min_support, a.rows, a.earliest, a.latest, a.numerator, a.denominator, statistic, a.unobserved};
    Conjunction bitmap{node.parent(), node.row(node.own), node.row(node.own)};
    if (a.lengths) {
        int verdict = screen(change, bitmap, a.words, node.entry.support);
        if (lane_index() == 0) a.milestones[index] = verdict;
        return;
    }
    Head* heads = a.heads ? a.heads + a.verdicts[index].head : nullptr;
    int milestones = find_milestones(change, bitmap, a.words, node.entry.support, [&](i64 milestone, i64 count, i64 rows_through) {
        if (heads) heads[milestone].measure = (int)count, heads[milestone].detail = (int)rows_through;
    });
    if (lane_index() == 0) a.milestones[index] = milestones;
}

__device__ i64 count_rows(const Arguments& a, int required, int optional) {
    if (a.min_length <= required && required + optional <= a.max_length) return 1ll << optional;
    i64 rows = 0, ways = 1;
    for (int chosen = 0; chosen <= optional && required + chosen <= a.max_length; chosen++) {
        if (required + chosen >= a.min_length) rows += ways;
        ways = ways * (optional - chosen) / (chosen + 1);
    }
    return rows;
}

__device__ Verdict weigh(const Node& node) {
    const Arguments& a = node.a;
    if (!node.live || (a.rows_through && a.milestones[node.index] < 0)) return Verdict{};
    Conjunction bitmap{node.parent(), node.row(node.own), node.row(node.own)};
    i64 least = max(a.min_ps, a.floor);
    i64 subtree = 1ll << min(max(node.to - node.own - 1, 0), MOST_DOUBLINGS);
    bool large = WALK_COST * node.entry.support <= a.words * subtree;
    if (a.full && large && !has_run(a.reach, bitmap, node.entry.support, node.entry.ps, least)) return Verdict{};
    Verdict v{node.entry.support, node.entry.ps, node.family.required + 1, node.family.optional};
    for (int j = node.from; j < node.to; j++) {
        if (j != node.own && node.support(j) == v.support) {
            if (j < node.own) return Verdict{};
            v.optional += a.kind == ALL;
            v.required += a.kind != ALL;
        } else if (node.passes(j)) {
            v.excluded += j < node.own;
            v.children += j > node.own;
        }
    }
    bool reported = a.kind != MAXIMAL || v.excluded + v.children == 0;
    if (a.kind == MAXIMAL && v.children && node.joint_ps(node.own) >= a.min_ps) {
        reported = true;
        for (int j = 0; j < node.own; j++) reported &= node.joint_ps(j) < a.min_ps;
        v.support = a.joint_supports[node.cell(node.own)], v.ps = node.joint_ps(node.own);
        v.required += v.children, v.absorbed = 1, v.children = 0;
    }
    reported &= v.ps >= a.floor && v.ps < a.below && (!a.full || v.ps == v.support - 1);
    reported &= v.required <= a.max_length && v.required + v.optional >= a.min_length;
    if (reported) v.head_count = a.rows_through ? a.milestones[node.index] : 1;
    if (v.required >= a.max_length || v.required + v.optional + v.children < a.min_length) v.children = 0;
    return v;
}

// A thread to a node: decides its fate, and claims room for its children and its output.
extern "C" __global__ void judge(const Arguments a) {
    i64 index = thread_index();
    Verdict v = index < a.nodes ? weigh(Node(a, index)) : Verdict{};
    bool tallied = !a.listing && v.optional <= TALLIED;
    reserve(a.totals + TALLY, tallied && v.head_count ? v.head_count * count_rows(a, v.required, v.optional) : 0);
    if (tallied) v.head_count = 0;
    int width = v.children ? v.excluded + v.children : 0, length = a.listing ? v.required + v.optional : 0;
    v.entry = (int)reserve(a.totals + ENTRIES, width);
    v.family = (int)reserve(a.totals + FAMILIES, width > 0);
    // One counter for heads and codes keeps them in the same order.
    i64 output = reserve(a.totals + OUTPUT, ((i64)v.head_count << 32) + (i64)v.head_count * length);
    v.head = (int)(output >> 32), v.code = (int)output;
    raise_to(a.totals + WIDTH, width);
    raise_to(a.totals + LENGTH, width ? length : 0);
    if (index < a.nodes) a.verdicts[index] = v;
}

__device__ void write_path(const Node& node, const Verdict& v, int* out) {
    const Arguments& a = node.a;
    int length = node.family.required + node.family.optional;
    for (int i = 0; i < length; i++) out[i] = a.paths[node.entry.family * a.path_stride + i];
    for (int j = node.own; j == node.own || j < node.to; j++) {
        bool perfect = j > node.own && node.support(j) == node.entry.support;
        if (j > node.own && !perfect && !(v.absorbed && node.passes(j))) continue;
        int code = 2 * a.items[node.slot(j)] + (perfect && a.kind == ALL), at = length++;
        for (; at && out[at - 1] > code; at--) out[at] = out[at - 1];
        out[at] = code;
    }
}

// A thread to a node: writes its output, and its children as a family of the next level.
extern "C" __global__ void compact(const Arguments a) {
    i64 index = thread_index();
    if (index >= a.nodes) return;
    Verdict v = a.verdicts[index];
    if (!v.head_count && !v.children) return;
    Node node(a, index);
    for (int milestone = 0; milestone < v.head_count; milestone++) {
        a.heads[v.head + milestone] = Head{v.support, v.ps, 0, v.required, v.optional};
        if (a.listing) write_path(node, v, a.codes + v.code + milestone * (v.required + v.optional));
    }
    if (!v.children) return;
    int first = v.entry + v.excluded, end = v.entry;
    a.next_families[v.family] = Family{v.entry, first, first + v.children, v.required, v.optional};
    if (a.listing) write_path(node, v, a.next_paths + v.family * a.next_path_stride);
    for (int j = node.from; j < node.to; j++) {
        if (!node.passes(j)) continue;
        Entry child{node.slot(j), node.support(j), node.ps(j), v.family};
        int at = end++;
        // Rarest first. In a wide family, sorting by one thread would cost more than it saves.
        for (; v.children <= WIDEST_SORTED && at > first && a.next_entries[at - 1].support > child.support; at--)
            a.next_entries[at] = a.next_entries[at - 1];
        a.next_entries[at] = child;
    }
}
