// Work shared between the lanes of a warp. NVRTC has no standard headers, so the types are ours.
#pragma once

typedef long long i64;
typedef unsigned long long u64;

const unsigned WHOLE_WARP = 0xffffffffu;

__device__ inline i64 thread_index() { return (i64)blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline int lane_index() { return threadIdx.x & 31; }

// This thread's group of `lanes` neighbours, a power of two.
__device__ inline unsigned group_of(int lanes) { return lanes == 32 ? WHOLE_WARP : ((1u << lanes) - 1) << (lane_index() & -lanes); }

// The sum over a group. All of it must call.
__device__ inline int group_sum(int value, int lanes) {
    for (int step = lanes >> 1; step; step >>= 1) value += __shfl_xor_sync(group_of(lanes), value, step);
    return value;
}

// Gives each lane of a group the value of the one below, and the first that of the last. All of it must call.
__device__ inline u64 rotate_group(u64 value, int lanes) {
    return __shfl_sync(group_of(lanes), value, (lane_index() & -lanes) | ((lane_index() - 1) & (lanes - 1)));
}

// The sum over this lane and those below it. The whole warp must call, as for all that follow.
__device__ inline i64 running_sum(i64 value) {
    for (int step = 1; step < 32; step <<= 1) {
        i64 below = __shfl_sync(WHOLE_WARP, value, (lane_index() - step) & 31);
        if (lane_index() >= step) value += below;
    }
    return value;
}

// Claims `amount` from a counter, with one atomic for the warp, and gives where the claim starts.
__device__ inline i64 reserve(i64* counter, i64 amount) {
    i64 through = running_sum(amount), start = 0;
    if (lane_index() == 31 && through) start = (i64)atomicAdd((u64*)counter, (u64)through);
    return __shfl_sync(WHOLE_WARP, start, 31) + through - amount;
}

__device__ inline void raise_to(i64* highest, int value) {
    for (int step = 16; step; step >>= 1) value = max(value, __shfl_xor_sync(WHOLE_WARP, value, step));
    if (lane_index() == 0 && value) atomicMax((u64*)highest, (u64)value);
}

struct Fraction {
    u64 over, under;
};

__device__ inline int compare(Fraction a, Fraction b) {
    u64 left = __umul64hi(a.over, b.under), right = __umul64hi(b.over, a.under);
    if (left == right) left = a.over * b.under, right = b.over * a.under;
    return (left > right) - (left < right);
}
