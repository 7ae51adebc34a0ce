#include <cstdio>

__constant__ float taps[2];

extern "C" __global__ void add(int n, float* x) { x[n] = taps[0]; }
extern "C" __global__ void add_bias(int n, float* x) { printf("a string is no variable"); }
