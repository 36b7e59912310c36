// The milestone scan of transitional patterns, a warp to a bitmap: the twin of
// gpumine/algorithms/itemsets/measures/milestones.py, which explains the ratio and its bounds.
#pragma once
#include "itemsets/measures/gaps.cuh"

struct ChangeQuery {
    const int* rows_through;
    const int* min_support;
    i64 rows, earliest, latest, numerator, denominator, statistic, unobserved;
};

// One lane's stretch of a bitmap, scanned for rises or for falls.
struct Stretch {
    ChangeQuery change;
    Conjunction bitmap;
    i64 start, stop, earlier, support;  // its words, and the occurrences before it and in all
    bool rising;

    __device__ Fraction ratio(i64 count, i64 rows_through) const {
        u64 before = count * (change.rows - rows_through), after = (support - count) * rows_through;
        return rising ? Fraction{before, after} : Fraction{after, before};
    }

    __device__ bool supported(i64 most, i64 early, i64 fewest, i64 late) const {
        bool before = most >= change.min_support[early], after = support - fewest >= change.min_support[change.rows - late];
        return before && after;
    }

    // A superset has no more on its higher side, and needs min_support on its lower one.
    __device__ bool room_for_superset(i64 count, i64 through, i64 early, i64 late) const {
        u64 size = change.rows, lower = max(0, change.min_support[size] - 1);
        Fraction least = rising ? Fraction{lower * (size - late), (support - count - 1) * size}
                                : Fraction{lower * early, through * size};
        return compare(least, Fraction{(u64)change.numerator, (u64)change.denominator}) <= 0;
    }

    // Of occurrences that share a timestamp, only the last is a milestone.
    __device__ bool last_of_its_time(i64 row, i64 rows_through) const {
        for (i64 next = row + 1; next < rows_through; next = (next | 63) + 1) {
            u64 rest = bitmap[next >> 6] >> (next & 63);
            if (rest) return next + __ffsll(rest) - 1 >= rows_through;
        }
        return true;
    }

    // Calls visit(count, rows_through, ratio) at each milestone as good as `best`, which `visit` may lower.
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
            i64 early = max((i64)change.rows_through[64 * at + __ffsll(word) - 1], change.earliest);
            i64 late = min((i64)change.rows_through[64 * at + top], change.latest);
            if (early > late || !supported(through, early, count + 1, late)) continue;
            any |= room_for_superset(count, through, early, late);
            if (compare(rising ? ratio(count + 1, late) : ratio(through, early), best) > 0) continue;
            if (!walking) word = 1ull << top, count = through - 1;
            for (; word; word &= word - 1) {
                i64 row = 64 * at + __ffsll(word) - 1, rows_through = change.rows_through[row];
                count++;
                if (rows_through < early || rows_through > late || !supported(count, rows_through, count, rows_through)) continue;
                if (compare(ratio(count, rows_through), best) <= 0 && last_of_its_time(row, rows_through))
                    visit(count, rows_through, ratio(count, rows_through));
            }
        }
        return any;
    }
};

// Calls found(index, count, rows_through) for each extreme milestone, in some lane, and counts them.
// The count is -1 if no larger itemset can have a milestone either.
template <class Found>
__device__ int find_milestones(const ChangeQuery& change, const Conjunction& bitmap, i64 words, i64 support, Found found) {
    LaneWords own(bitmap, words);
    Stretch stretch{change, bitmap, own.start, own.stop, own.earlier, support, true};
    int total = 0;
    bool supported = false;
    for (int direction = 0; direction < 2; direction++) {
        stretch.rising = direction == 0;
        Fraction best{(u64)change.numerator, (u64)change.denominator};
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
        if (ties) stretch.scan(true, best, [&](i64 count, i64 rows_through, Fraction) { found(index++, count, rows_through); });
        total += (int)__shfl_sync(WHOLE_WARP, through, 31);
    }
    return group_sum(supported, 32) ? total : -1;
}
