// The seasonal search: twins of the kernels in gpumine/algorithms/seasons/kernels.py, which explains them.
#include "warp.cuh"

const int FOLLOWS = 0, CONTAINS = 1, OVERLAPS = 2, UNRELATED = 3, LONGEST = 32;

// Every field is eight bytes; the host fills them by name.
struct Arguments {
    i64 max_period, min_density, min_seasons, nearest, farthest, epsilon, min_overlap;

    const i64* starts;
    const i64* ends;
    const int* events;
    const i64* bounds;
    const u64* present;
    const u64* repeated;
    const int* ranks;
    const int* buckets;
    const int* by_event;
    i64 words, n_events;

    i64 first, count, width, length;
    const i64* patterns;
    u64* bitmaps;
    const i64* families;
    const i64* pair_keys;
    const u64* pair_bitmaps;
    const i64* pair_starts;
    i64* chosen;
    int* verdicts;
    const i64* places;
    int* seasons;
};

__device__ inline int relation(const Arguments& a, int one, int two) {
    i64 shared = a.ends[one] - a.starts[two];
    if (shared <= a.epsilon) return FOLLOWS;
    if (a.ends[two] - a.ends[one] <= a.epsilon) return CONTAINS;
    return a.starts[one] < a.starts[two] && shared >= a.min_overlap - a.epsilon ? OVERLAPS : UNRELATED;
}

__device__ inline int bucket_of(const Arguments& a, i64 event, i64 granule) {
    i64 at = event * a.words + (granule >> 6);
    return a.ranks[at] + __popcll(a.present[at] & ((1ull << (granule & 63)) - 1));
}

// A thread to an event and a granule.
extern "C" __global__ void mark_pairs(const Arguments a) {
    i64 granule = thread_index() % (64 * a.words), row = thread_index() / (64 * a.words), event = a.first + row;
    if (row >= a.count || !(a.present[event * a.words + (granule >> 6)] >> (granule & 63) & 1)) return;
    int bucket = bucket_of(a, event, granule);
    for (int at = a.buckets[bucket]; at < a.buckets[bucket + 1]; at++) {
        for (int one = a.by_event[at], two = one + 1; two < a.bounds[granule + 1]; two++) {
            int found = relation(a, one, two);
            if (found == UNRELATED || (found != FOLLOWS && a.events[two] == event)) continue;
            i64 slot = (row * a.n_events + a.events[two]) * 3 + found;
            atomicOr(a.bitmaps + slot * a.words + (granule >> 6), 1ull << (granule & 63));
        }
    }
}

__device__ bool promising(const Arguments& a, const u64* x, const u64* y, const u64* z) {
    i64 seasons = 0, held = 0, previous = 0;
    for (i64 start = 0; start < 64 * a.words;) {
        i64 word = start >> 6;
        u64 rest = (x[word] & y[word] & z[word]) >> (start & 63) << (start & 63);
        for (start = 64 * word + 64; rest; rest &= rest - 1) {
            i64 granule = 64 * word + __ffsll(rest) - 1;
            held = granule - previous <= a.max_period ? held + 1 : 1;
            previous = granule;
            if (held < a.min_density) continue;
            if (++seasons == a.min_seasons) return true;
            held = 0, start = granule + max(a.nearest, 1ll);
            break;
        }
    }
    return false;
}

struct Chain {
    int longest, before;
};

__device__ Chain find_seasons(const Arguments& a, const u64* bitmap, int* out, int skip, int keep) {
    Chain best{0, 0};
    int total = 0, chain = 0, held = 0;
    i64 first = 0, previous = 0, ended = -1;
    for (i64 word = 0; word <= a.words; word++) {
        for (u64 rest = word < a.words ? bitmap[word] : 1; rest; rest &= rest - 1) {
            i64 granule = word < a.words ? 64 * word + __ffsll(rest) - 1 : 1ll << 40;  // which ends the last run
            if (granule - previous > a.max_period) {
                if (held >= a.min_density) {
                    chain = first - ended <= a.farthest ? chain + 1 : 1;
                    if (skip <= total && total < skip + keep) {
                        int* season = out + 3 * (total - skip);
                        season[0] = (int)first, season[1] = (int)previous, season[2] = held;
                    }
                    total++, ended = previous;
                    if (chain > best.longest) best = Chain{chain, total - chain};
                }
                held = 0;
            }
            if ((ended < 0 || granule - ended >= a.nearest) && !held++) first = granule;
            previous = granule;
        }
    }
    return best;
}

// A thread to a bitmap.
extern "C" __global__ void scan(const Arguments a) {
    i64 row = thread_index();
    if (row >= a.count) return;
    const u64* bitmap = a.bitmaps + row * a.words;
    int support = 0;
    Chain chain{0, 0};
    if (promising(a, bitmap, bitmap, bitmap)) {
        for (i64 word = 0; word < a.words; word++) support += __popcll(bitmap[word]);
        chain = find_seasons(a, bitmap, nullptr, 0, 0);
    }
    a.verdicts[3 * row] = support, a.verdicts[3 * row + 1] = chain.longest, a.verdicts[3 * row + 2] = chain.before;
}

extern "C" __global__ void list_seasons(const Arguments a) {
    i64 row = thread_index();
    if (row >= a.count) return;
    find_seasons(a, a.bitmaps + row * a.words, a.seasons + a.places[row], a.verdicts[3 * row + 2], a.verdicts[3 * row + 1]);
}

// A thread to a node, a sibling and a relation.
extern "C" __global__ void screen(const Arguments a) {
    i64 index = thread_index(), node = a.first + index / (3 * a.width);
    if (node >= a.first + a.count) return;
    a.chosen[index] = -1;
    i64 sibling = a.families[2 * node] + index / 3 % a.width;
    if (sibling >= a.families[2 * node + 1]) return;
    i64 event = a.patterns[2 * a.length * (node + 1) - 2];
    i64 key = 3 * a.patterns[2 * a.length * (sibling + 1) - 2] + index % 3;
    i64 pair = a.pair_starts[event], stop = a.pair_starts[event + 1];
    for (i64 high = stop; pair < high;) {
        i64 middle = (pair + high) >> 1;
        if (a.pair_keys[middle] < key) pair = middle + 1; else high = middle;
    }
    if (pair == stop || a.pair_keys[pair] != key) return;
    if (promising(a, a.bitmaps + node * a.words, a.bitmaps + sibling * a.words, a.pair_bitmaps + pair * a.words))
        a.chosen[index] = pair;
}

__device__ int first_from(const Arguments& a, int low, int high, int after, i64 start) {
    while (low < high) {
        int middle = (low + high) >> 1, instance = a.by_event[middle];
        if (instance <= after || a.starts[instance] < start) low = middle + 1; else high = middle;
    }
    return low;
}

__device__ bool occurs(const Arguments& a, const i64* pattern, i64 granule) {
    int cursors[LONGEST], stops[LONGEST];
    auto wanted = [&](int earlier, int later) { return (int)(pattern[2 * later + 1] >> 2 * earlier & 3); };
    auto narrow = [&](int chosen, int later) {
        int bucket = bucket_of(a, pattern[2 * later], granule), low = a.buckets[bucket], high = a.buckets[bucket + 1];
        for (int earlier = 0; earlier < chosen; earlier++) {
            int other = a.by_event[cursors[earlier]], split = first_from(a, low, high, other, a.ends[other] - a.epsilon);
            if (wanted(earlier, later) == FOLLOWS) low = split;
            else low = first_from(a, low, split, other, a.starts[other]), high = split;
        }
        cursors[later] = low, stops[later] = high;
        return low < high;
    };
    narrow(0, 0);
    for (int place = 0;;) {
        if (cursors[place] == stops[place]) {
            if (place == 0) return false;
            cursors[--place]++;
            continue;
        }
        bool fits = true;
        for (int earlier = 0; earlier < place; earlier++)
            fits &= relation(a, a.by_event[cursors[earlier]], a.by_event[cursors[place]]) == wanted(earlier, place);
        for (int later = (int)a.length - 1; fits && later > place; later--) fits = narrow(place + 1, later);
        if (!fits) cursors[place]++;
        else if (++place == a.length) return true;
    }
}

// A thread to a word of a bitmap.
extern "C" __global__ void verify(const Arguments a) {
    i64 index = thread_index(), word = index % a.words;
    if (index >= a.count * a.words) return;
    const i64* pattern = a.patterns + 2 * a.length * (index / a.words);
    u64 doubtful = 0, exact = a.bitmaps[index];
    for (int place = 0; place < a.length; place++) doubtful |= a.repeated[pattern[2 * place] * a.words + word];
    for (doubtful &= exact; doubtful; doubtful &= doubtful - 1)
        if (!occurs(a, pattern, 64 * word + __ffsll(doubtful) - 1)) exact ^= doubtful & -doubtful;
    a.bitmaps[index] = exact;
}
