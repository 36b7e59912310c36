// Pairs of occurrences by their distance: the twin of gpumine/algorithms/periods/distances.py.
#include "warp.cuh"

// Every field is eight bytes; the host fills them by name.
struct Arguments {
    const int* times;
    const int* ends;
    const int* weights;
    i64 events, nearest, beyond;
    i64* pairs;
};

// A warp takes one occurrence, and adds its item's weight at the distance to each later one in range.
extern "C" __global__ void count_distances(const Arguments a) {
    i64 event = thread_index() >> 5;
    if (event >= a.events) return;
    i64 later = event, stop = a.ends[event], origin = a.times[event];
    for (i64 high = stop; later < high;) {
        i64 middle = (later + high) >> 1;
        if (a.times[middle] - origin < a.nearest) later = middle + 1; else high = middle;
    }
    for (later += lane_index(); later < stop && a.times[later] - origin < a.beyond; later += 32)
        atomicAdd((u64*)a.pairs + (a.times[later] - origin - a.nearest), (u64)a.weights[event]);
}
