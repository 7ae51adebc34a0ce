#pragma once

__device__ inline long long now_ns() {
  long long ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

__device__ inline void wait_us(int microseconds) {
  const long long end = now_ns() + 1000LL * microseconds;
  while (now_ns() < end) {
  }
}

__global__ void spin(int* done, int microseconds) {
  wait_us(microseconds);
  *done = 1;
}
