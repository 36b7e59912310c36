// The itemset search, a batch of one level at a time: the twin of gpumine/algorithms/itemsets/cpu/search.py,
// which explains the pruning. gpumine/algorithms/itemsets/cuda/search.py launches these.
#include "itemsets/counting.cuh"
#include "itemsets/measures/folds.cuh"
#include "itemsets/measures/screen.cuh"
#include "itemsets/repacking.cuh"

const int MOST_DOUBLINGS = 16;
const int WIDEST_SORTED = 64;  // children that are put in order of support
const i64 WALK_COST = 4;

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

// A warp to a family of a new level: finds how many of its last children pass all together, and counts their subtrees.
extern "C" __global__ void join_tails(const Arguments a) {
    i64 index = thread_index() >> 5;
    if (index >= a.nodes) return;
    Family family = a.families[index];
    Plan plan = plan_of(a, family);
    u64* joint = a.joints + index * a.words;
    Conjunction bitmap{joint, joint, joint};
    int tail = family.end, lowest = a.kind == ALL ? max(family.first, family.end + family.optional - TALLIED) : family.first;
    for (; tail > lowest; tail--) {
        const u64 *row = a.bits + a.entries[tail - 1].slot * a.words, *joined = tail == family.end ? a.bitmaps + index * a.words : joint;
        int support = 0, ps = 0;
        for (i64 at = lane_index(); at < a.words; at += 32) support += __popcll(joint[at] = joined[at] & row[at]);
        __syncwarp();
        support = group_sum(support, 32);
        if (support <= a.min_ps) break;
        if (tail == family.end || least_ps(a, family.support, family.ps, support) >= a.min_ps) continue;
        for (i64 at = lane_index(); at < a.words; at += 32)
            ps += periodic_gaps(plan, plan.methods[at >> 3], bitmap, at, at ? joint[at - 1] : 0, joint[at]);
        __syncwarp();
        if (group_sum(ps, 32) < a.min_ps) break;
    }
    if (lane_index()) return;
    a.families[index].tail = a.kind == ALL ? tail : min(tail + 1, family.end);  // only the whole tail can be maximal
    i64 rows = 0;
    for (int later = 0; a.kind == ALL && later < family.end - tail; later++) rows += count_rows(a, family.required + 1, family.optional + later);
    if (rows) atomicAdd((u64*)a.totals + TALLY, (u64)rows);
}

// Whether some children might together reach `worth`. Each one ruled out makes it harder for the rest.
__device__ bool children_have_worth(const Node& node, int length, int hopeful) {
    for (int before = -1; hopeful && hopeful != before;) {
        before = hopeful, hopeful = 0;
        for (int j = node.own + 1; j < node.to; j++) hopeful += node.passes(j) && worth_of(node.a, length + before, node.ps(j)) >= node.a.worth;
    }
    return hopeful > 0;
}

__device__ Verdict weigh(const Node& node) {
    const Arguments& a = node.a;
    if (!node.live || (a.rows_through && a.milestones[node.index] < 0)) return Verdict{};
    Conjunction bitmap{node.parent(), node.row(node.own), node.row(node.own)};
    i64 least = max(a.min_ps, a.floor);
    i64 subtree = 1ll << min(max(node.to - node.own - 1, 0), MOST_DOUBLINGS);
    bool large = WALK_COST * node.entry.support <= a.words * subtree;
    if (a.full && large && !has_run(plan_of(a, node.family).reach, bitmap, node.entry.support, node.entry.ps, least)) return Verdict{};
    Verdict v{node.entry.support, node.entry.ps, node.family.required + 1, node.family.optional};
    bool closed = true;
    for (int j = node.from; j < node.to; j++) {
        if (node.perfect(j)) {
            if (j < node.own) return Verdict{};
            v.optional += a.kind == ALL;
            v.required += a.kind != ALL;
        } else if (node.passes(j)) {
            v.excluded += j < node.own;
            v.children += j > node.own;
            closed &= node.support(j) < v.support;
        }
    }
    bool reported = a.kind == ALL || (a.kind == CLOSED ? closed : v.excluded + v.children == 0);
    if (a.joints && v.children && node.joint_ps(node.own) >= a.min_ps) {
        reported = true;
        for (int j = 0; j < node.own; j++) reported &= node.joint_ps(j) < a.min_ps;
        v.support = a.joint_supports[node.cell(node.own)], v.ps = node.joint_ps(node.own);
        v.required += v.children, v.absorbed = 1, v.children = 0;
    }
    reported &= v.ps >= a.floor && v.ps < a.below && (!a.full || v.ps == v.support - 1);
    reported &= v.required <= a.max_length && v.required + v.optional >= a.min_length;
    reported &= worth_of(a, v.required + v.optional, v.ps) >= a.worth;
    if (reported && a.may_skip) reported = measured(a, node.family, bitmap).verdict == KEEP;
    if (a.worth && !children_have_worth(node, v.required + v.optional, v.children)) v.children = 0;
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
    raise_to(a.totals + SUPPORT, width ? v.support : 0);
    if (index < a.nodes) a.verdicts[index] = v;
}

__device__ void write_path(const Node& node, const Verdict& v, int* out) {
    const Arguments& a = node.a;
    int length = node.family.required + node.family.optional;
    for (int i = 0; i < length; i++) out[i] = a.paths[node.entry.family * a.path_stride + i];
    for (int j = node.own; j == node.own || j < node.to; j++) {
        bool perfect = j > node.own && node.perfect(j);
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
    int stop = first + v.children;
    a.next_families[v.family] = Family{v.entry, first, stop, stop, v.required, v.optional, v.support, v.ps, node.family.plan};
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
