// Just enough CUDA to run kernels/ under g++. Each thread of a warp is a fiber that yields at
// shuffles. Warps run one after another, so this can't show races between them, or speed.
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#define __device__
#define __global__
using std::max;
using std::min;

struct Index { unsigned x; };
static Index threadIdx, blockIdx, blockDim;

struct alignas(16) ulonglong2 { unsigned long long x, y; };
static ulonglong2 make_ulonglong2(unsigned long long x, unsigned long long y) { return {x, y}; }

static int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
static int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
static int __ffsll(long long x) { return __builtin_ffsll(x); }
static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
template <class T> T atomicAdd(T* at, T value) { T old = *at; *at += value; return old; }
template <class T> T atomicMax(T* at, T value) { T old = *at; *at = max(old, value); return old; }
template <class T> T atomicOr(T* at, T value) { T old = *at; *at |= value; return old; }

namespace emulator {
struct Lane {
    ucontext_t context;
    bool done;
    unsigned waiting_for;  // the mask of the shuffle that it has reached, or 0
    int source;
    unsigned long long offered, received;
    char stack[1 << 16];
};
static Lane lanes[32];
static ucontext_t scheduler;
static void (*body)();

static void start() { body(); lanes[threadIdx.x & 31].done = true; }

// Completes the shuffle of `mask` if all its lanes have reached it.
static void release(unsigned mask) {
    for (int i = 0; i < 32; i++) if (mask >> i & 1 && lanes[i].waiting_for != mask) return;
    for (int i = 0; i < 32; i++) if (mask >> i & 1) lanes[i].received = lanes[lanes[i].source].offered, lanes[i].waiting_for = 0;
}

// Gives false if some lanes wait for others that never come.
static bool run_warp(unsigned first, bool backwards) {
    for (Lane& lane : lanes) {
        getcontext(&lane.context);
        lane.context.uc_stack = {lane.stack, 0, sizeof lane.stack};
        lane.context.uc_link = &scheduler;
        lane.done = false, lane.waiting_for = 0;
        makecontext(&lane.context, start, 0);
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (int turn = 0; turn < 32; turn++) {
            int i = backwards ? 31 - turn : turn;
            if (lanes[i].done || lanes[i].waiting_for) continue;
            threadIdx.x = first + i, moved = true;
            swapcontext(&scheduler, &lanes[i].context);
        }
    }
    return std::all_of(lanes, lanes + 32, [](Lane& lane) { return lane.done; });
}
}  // namespace emulator

template <class T> T __shfl_sync(unsigned mask, T value, int source) {
    emulator::Lane& lane = emulator::lanes[threadIdx.x & 31];
    if (!(mask >> source & 1) || !(mask >> (threadIdx.x & 31) & 1)) abort();
    lane.offered = value, lane.source = source, lane.waiting_for = mask;
    emulator::release(mask);
    if (lane.waiting_for) swapcontext(&lane.context, &emulator::scheduler);
    return (T)lane.received;
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int flip) { return __shfl_sync(mask, value, (threadIdx.x & 31) ^ flip); }

static void __syncwarp() { __shfl_sync(~0u, 0, 0); }

// Has every lane of the warp lay down a value, and gives them all. They last until the next call but one.
template <class T> const T* emulated_exchange(T value) {
    static T values[2][32];
    static bool turns[32];
    int lane = threadIdx.x & 31;
    bool turn = turns[lane] ^= 1;
    values[turn][lane] = value;
    __syncwarp();
    return values[turn];
}

static unsigned __ballot_sync(unsigned, bool vote) {
    const bool* votes = emulated_exchange(vote);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; lane++) bits |= (unsigned)votes[lane] << lane;
    return bits;
}

// The tensor instruction of kernels/itemsets/counting.cuh, by its documented layout.
static void add_shared_bits(int (&counts)[4], unsigned long long top, unsigned long long bottom, unsigned long long column) {
    struct Words { unsigned long long rows[2], column; };
    const Words* given = emulated_exchange(Words{{top, bottom}, column});
    int g = (threadIdx.x & 31) >> 2, t = threadIdx.x & 3;
    for (int k = 0; k < 4; k++)
        for (int word = 0; word < 4; word++)
            counts[k] += __popcll(given[4 * g + word].rows[k / 2] & given[4 * (2 * t + k % 2) + word].column);
}

// Follows a module's source, whose kernels all take one `Arguments`.
#define LAUNCHER                                                                                              \
    extern "C" int launch(void (*kernel)(Arguments), int blocks, int threads, void* packed, int size, int backwards) { \
        static Arguments arguments;                                                                           \
        static void (*chosen)(Arguments);                                                                     \
        if (size != sizeof arguments) return 1;                                                               \
        memcpy(&arguments, packed, size);                                                                     \
        chosen = kernel, blockDim.x = threads, emulator::body = [] { chosen(arguments); };                    \
        for (int turn = 0, warps = blocks * threads / 32; turn < warps; turn++) {                             \
            int first = 32 * (backwards ? warps - 1 - turn : turn);                                           \
            blockIdx.x = first / threads;                                                                     \
            if (!emulator::run_warp(first % threads, backwards)) return 2;                                    \
        }                                                                                                     \
        return 0;                                                                                             \
    }
