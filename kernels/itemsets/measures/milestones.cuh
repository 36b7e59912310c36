// The milestone scan of transitional patterns, a warp to a bitmap: the twin of
// gpumine/algorithms/itemsets/measures/milestones.py, which explains the ratio and its bounds.
#pragma once
#include "itemsets/measures/gaps.cuh"

struct Shift {
    const int* upto;
    const int* least;
    i64 rows, first, last, numerator, denominator, statistic, unobserved;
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

struct Fraction {
    u64 over, under;
};

__device__ inline int compare(Fraction a, Fraction b) {
    u64 left = __umul64hi(a.over, b.under), right = __umul64hi(b.over, a.under);
    if (left == right) left = a.over * b.under, right = b.over * a.under;
    return (left > right) - (left < right);
}

// One lane's stretch of a bitmap, scanned for rises or for falls.
struct Stretch {
    Shift shift;
    Conjunction bitmap;
    i64 start, stop, earlier, support;  // its words, and the occurrences before it and in all
    bool rising;

    __device__ Fraction ratio(i64 count, i64 upto) const {
        u64 before = count * (shift.rows - upto), after = (support - count) * upto;
        return rising ? Fraction{before, after} : Fraction{after, before};
    }

    __device__ bool supported(i64 most, i64 early, i64 fewest, i64 late) const {
        bool before = most >= shift.least[early], after = support - fewest >= shift.least[shift.rows - late];
        return before && after;
    }

    // A superset has no more on its higher side, and needs min_support on its lower one.
    __device__ bool room_for_superset(i64 count, i64 through, i64 early, i64 late) const {
        u64 size = shift.rows, lower = max(0, shift.least[size] - 1);
        Fraction least = rising ? Fraction{lower * (size - late), (support - count - 1) * size}
                                : Fraction{lower * early, through * size};
        return compare(least, Fraction{(u64)shift.numerator, (u64)shift.denominator}) <= 0;
    }

    // Of occurrences that share a timestamp, only the last is a milestone.
    __device__ bool last_of_its_time(i64 row, i64 upto) const {
        for (i64 next = row + 1; next < upto; next = (next | 63) + 1) {
            u64 rest = bitmap[next >> 6] >> (next & 63);
            if (rest) return next + __ffsll(rest) - 1 >= upto;
        }
        return true;
    }

    // Calls visit(count, upto, ratio) at each milestone as good as `best`, which `visit` may lower.
    // Unless `walking`, it tries only the last occurrence in each word. Says whether any word
    // could hold a milestone of this itemset or of a larger one.
    template <class Visit>
    __device__ bool scan(bool walking, const Fraction& best, Visit visit) const {
        bool any = false;
        i64 through = earlier;
        for (i64 at = start; at < stop; at++) {
            u64 word = bitmap[at];
            if (!word) continue;
            i64 count = through;
            through += __popcll(word);
            int top = 63 - __clzll(word);
            i64 early = max((i64)shift.upto[64 * at + __ffsll(word) - 1], shift.first);
            i64 late = min((i64)shift.upto[64 * at + top], shift.last);
            if (early > late || !supported(through, early, count + 1, late)) continue;
            any |= room_for_superset(count, through, early, late);
            if (compare(rising ? ratio(count + 1, late) : ratio(through, early), best) > 0) continue;
            if (!walking) word = 1ull << top, count = through - 1;
            for (; word; word &= word - 1) {
                i64 row = 64 * at + __ffsll(word) - 1, upto = shift.upto[row];
                count++;
                if (upto < early || upto > late || !supported(count, upto, count, upto)) continue;
                if (compare(ratio(count, upto), best) <= 0 && last_of_its_time(row, upto))
                    visit(count, upto, ratio(count, upto));
            }
        }
        return any;
    }
};

// Calls found(index, count, upto) for each extreme milestone, in some lane, and counts them.
// The count is -1 if no larger itemset can have a milestone either.
template <class Found>
__device__ int find_milestones(const Shift& shift, const Conjunction& bitmap, i64 words, i64 support, Found found) {
    LaneWords own(bitmap, words);
    Stretch stretch{shift, bitmap, own.start, own.stop, own.earlier, support, true};
    int total = 0;
    bool supported = false;
    for (int direction = 0; direction < 2; direction++) {
        stretch.rising = direction == 0;
        Fraction best{(u64)shift.numerator, (u64)shift.denominator};
        for (int walking = 0; walking < 2; walking++) {
            supported |= stretch.scan(walking, best, [&](i64, i64, Fraction ratio) { best = ratio; });
            for (int step = 16; step; step >>= 1) {
                Fraction other{__shfl_xor_sync(WHOLE_WARP, best.over, step),
                               __shfl_xor_sync(WHOLE_WARP, best.under, step)};
                if (compare(other, best) < 0) best = other;
            }
        }
        i64 ties = 0;
        stretch.scan(true, best, [&](i64, i64, Fraction) { ties++; });
        i64 through = running_sum(ties), index = total + through - ties;
        if (ties) stretch.scan(true, best, [&](i64 count, i64 upto, Fraction) { found(index++, count, upto); });
        total += (int)__shfl_sync(WHOLE_WARP, through, 31);
    }
    return group_sum(supported, 32) ? total : -1;
}
