// The measures of regularity, a thread to a bitmap: the twins of folds.py, regularity.py and spells.py in
// gpumine/algorithms/itemsets/measures, which explain them. Each is a struct with `add`, `finish` and `strength`.
#pragma once
#include "itemsets/level.cuh"

const int LABILITY = 1, RATIO = 2, SPELLS = 3;
const int PRUNE = 0, SKIP = 1, KEEP = 2;

struct Piece {
    i64 gap, length, occurrences;
};

struct Judged {
    int verdict, score;
};

__device__ inline i64 eased(const Arguments& a, i64 level, Piece piece) {
    i64 gaps = piece.occurrences - 1;
    return gaps > a.most_gaps ? 0 : max(0ll, level - (gaps * a.period - piece.length));
}

struct Lability {
    i64 level = 0, strength = 0;
    bool failed = false;
    __device__ void add(const Arguments& a, Piece piece) {
        level = max(0ll, level + piece.gap - a.period);
        failed |= level > a.tolerance;
        level = eased(a, level, piece), strength += piece.occurrences;
    }
    __device__ int finish(const Arguments& a, i64 gap) { return failed || level + gap - a.period > a.tolerance ? PRUNE : KEEP; }
};

struct Ratio {
    i64 periodic = 0, strength = 0;
    bool failed = false;
    __device__ void add(const Arguments& a, Piece piece) {
        periodic += (piece.gap <= a.period) + piece.occurrences - 1, strength += piece.occurrences;
    }
    __device__ int finish(const Arguments& a, i64 gap) {
        periodic += gap <= a.period;
        if (periodic < a.least) return PRUNE;
        Fraction own{(u64)periodic, (u64)strength + 1}, needed{(u64)a.ratio_over, (u64)a.ratio_under};
        return compare(own, needed) >= 0 ? KEEP : SKIP;
    }
};

struct Spells {
    i64 level = 0, held = 0, duration = 0, spells = 0, room = 0, strength = 0;
    bool failed = false;
    __device__ bool bridges(const Arguments& a, i64 gap) const { return held && gap - a.period <= a.tolerance - level; }
    __device__ void close(const Arguments& a) {
        if (held < a.min_occurrences || duration < a.min_duration) return;
        spells++, strength += held;
        if (room < a.least) room += min(held / a.min_occurrences, a.min_duration ? duration / a.min_duration : held);
    }
    __device__ void add(const Arguments& a, Piece piece) {
        if (bridges(a, piece.gap)) {
            level = max(0ll, level + piece.gap - a.period), duration += piece.gap;
        } else {
            close(a);
            level = a.tolerance, held = duration = 0;
        }
        held += piece.occurrences, duration += piece.length, level = eased(a, level, piece);
    }
    __device__ int finish(const Arguments& a, i64 gap) {
        if (a.runs_on && bridges(a, gap)) duration += gap;
        close(a);
        return spells >= a.least ? KEEP : room >= a.least ? SKIP : PRUNE;
    }
};

// A piece starts at each bit that isn't periodic.
template <class Measure>
__device__ Judged fold(const Arguments& a, const Family& family, const Conjunction& bitmap) {
    Plan plan = plan_of(a, family);
    Measure state;
    i64 time = a.since, first = 0, last = 0, count = 0;
    auto feed = [&](i64 occurrences) {
        i64 start = a.times[origin_of(a, family, first)], end = a.times[origin_of(a, family, last)];
        state.add(a, Piece{(start - time) * a.scale, (end - start) * a.scale, occurrences});
        time = end;
    };
    u64 before = 0;
    for (i64 at = 0; at < a.words && !state.failed; at++) {
        u64 word = bitmap[at];
        u64 starts = word && a.breaks ? word & ~periodic_bits(plan, plan.methods[at >> 3], at, before, word) : 0;
        before = word;
        if (!word) continue;
        if (!count) {
            first = 64 * at + __ffsll(word) - 1, starts &= word - 1;
            if (a.sinces) time = a.sinces[origin_of(a, family, first)];
        }
        for (; starts; starts &= starts - 1) {
            int start = __ffsll(starts) - 1;
            u64 ending = word & ((1ull << start) - 1);
            if (ending) last = 64 * at + 63 - __clzll(ending);
            feed(count + __popcll(ending));
            first = 64 * at + start, count = 0, word ^= ending;
        }
        last = 64 * at + 63 - __clzll(word), count += __popcll(word);
    }
    if (count) feed(count);
    int verdict = state.finish(a, ((a.untils ? a.untils[origin_of(a, family, last)] : a.until) - time) * a.scale);
    return Judged{verdict, verdict == PRUNE ? -1 : (int)state.strength - 1};
}

__device__ inline Judged measured(const Arguments& a, const Family& family, const Conjunction& bitmap) {
    if (a.measure == LABILITY) return fold<Lability>(a, family, bitmap);
    return a.measure == RATIO ? fold<Ratio>(a, family, bitmap) : fold<Spells>(a, family, bitmap);
}

// In place of `count_gaps`. A thread to a candidate.
extern "C" __global__ void score_candidates(const Arguments a) {
    i64 cell = thread_index();
    Node node(a, cell % a.nodes);
    i64 j = cell / a.nodes;
    if (j < node.from || j >= node.to || !node.needs_measuring((int)j)) return;
    Conjunction bitmap{a.joined ? a.joints + node.index * a.words : node.parent(), node.row(node.own), node.row((int)j)};
    (a.joined ? a.joint_period_supports : a.period_supports)[cell] = measured(a, node.family, bitmap).score;
}
