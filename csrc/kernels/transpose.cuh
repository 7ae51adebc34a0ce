// Transposes each of a stack of matrices. A row of the input is a column of the output, so a warp
// that goes straight from one to the other scatters either its loads or its stores. The variants
// stand simplest first, and all give a block one square tile at a time.
#pragma once

#include "block.cuh"
#include "scalar.cuh"

namespace CK_NAMESPACE {

// Go builds this struct in planTranspose.
struct Matrices {
  Index depth, rows, cols;  // of the input
  // Consecutive blocks go 2^band_bits tiles down before they move across. Those that run at one
  // time then cover long runs of both arrays, which DRAM serves better than short ones.
  Index band_bits;
};

template <typename T>
struct Tile {
  const T* from;   // its first element in the input
  T* to;           // and in the output
  int rows, cols;  // of the input; short at the matrix's edges
};

template <int Side>
CK_DEVICE int at_most(Index n) {
  return n < Side ? static_cast<int>(n) : Side;
}

// The matrices are cut into strips one tile high, and the strips gathered into bands. The grid's x
// runs through a band and the rest of it over the bands, which spares a lone matrix all division:
// that would cost as many instructions as moving a small tile does.
template <int Side, typename T, typename Work>
CK_DEVICE void for_each_tile(const T* x, T* out, Matrices m, Work work) {
  const Index down = (m.rows + Side - 1) / Side, across = (m.cols + Side - 1) / Side;
  const Index strips = m.depth * down, band = Index{1} << m.band_bits;
  CK_NO_UNROLL
  for (Index top = (blockIdx.z * gridDim.y + blockIdx.y) * band; top < strips;
       top += gridDim.z * gridDim.y * band) {
    CK_NO_UNROLL
    for (Index t = blockIdx.x; t < across * band; t += gridDim.x) {
      const Index strip = top + (t & (band - 1));
      if (strip >= strips) continue;
      const Index matrix = strip < down ? 0 : strip / down, first = matrix * m.rows * m.cols;
      const Index row = (strip - matrix * down) * Side, col = (t >> m.band_bits) * Side;
      work(Tile<T>{x + first + row * m.cols + col, out + first + col * m.rows + row,
                   at_most<Side>(m.rows - row), at_most<Side>(m.cols - col)});
    }
  }
}

// A warp spans a row of the tile, and each thread takes four rows so that four loads are in flight.
inline constexpr int kTileSide = 32, kTileThreads = 256;

template <typename Work>
CK_DEVICE void tile_step(int rows, int cols, Work work) {
  block_step(kTileThreads, [&](unsigned thread) {
    CK_UNROLL
    for (int top = 0; top < kTileSide; top += kTileThreads / kTileSide) {
      const int row = top + thread / kTileSide, col = thread % kTileSide;
      if (row < rows && col < cols) work(row, col);
    }
  });
}

// A warp loads one line of memory and stores to 32.
template <typename T>
__global__ void transpose_naive(const T* __restrict__ x, T* __restrict__ out, Matrices m) {
  for_each_tile<kTileSide>(x, out, m, [&](Tile<T> t) {
    tile_step(t.rows, t.cols, [&](int r, int c) { t.to[c * m.rows + r] = t.from[r * m.cols + c]; });
  });
}

// The tile turns in shared memory, so global memory is read and written along its rows.
template <int Pitch, typename T>
CK_DEVICE void transpose_through_shared(const T* x, T* out, Matrices m) {
  __shared__ T tile[kTileSide][Pitch];
  for_each_tile<kTileSide>(x, out, m, [&](Tile<T> t) {
    tile_step(t.rows, t.cols, [&](int r, int c) { tile[r][c] = t.from[r * m.cols + c]; });
    tile_step(t.cols, t.rows, [&](int r, int c) { t.to[r * m.rows + c] = tile[c][r]; });
  });
}

// Shared memory has 32 banks of four bytes. A column of 32x32 floats lies in one, and a warp takes
// 32 turns to read it.
template <typename T>
__global__ void transpose_tiled(const T* __restrict__ x, T* __restrict__ out, Matrices m) {
  transpose_through_shared<kTileSide>(x, out, m);
}

// Padding starts each row a bank further on, which spreads a column over them all.
template <typename T>
__global__ void transpose_padded(const T* __restrict__ x, T* __restrict__ out, Matrices m) {
  transpose_through_shared<kTileSide + (sizeof(T) == 2 ? 2 : 1)>(x, out, m);
}

// Sixteen bytes of elements that are only moved, and so not widened as a Pack's are.
template <typename T>
struct Run {
  T elements[Pack<T>::size];

  static CK_DEVICE Run load(const T* from) {
#ifdef __CUDA_ARCH__
    return bit_cast<Run>(uint4{*reinterpret_cast<const uint4*>(from)});
#else
    Run run;
    memcpy(&run, from, sizeof run);
    return run;
#endif
  }

  CK_DEVICE void store(T* to) const {
#ifdef __CUDA_ARCH__
    *reinterpret_cast<uint4*>(to) = bit_cast<uint4>(*this);
#else
    memcpy(to, this, sizeof *this);
#endif
  }

  // Given a plain assignment, nvcc splits this store into four.
  CK_DEVICE void store_global(T* to) const {
#ifdef __CUDA_ARCH__
    __stwb(reinterpret_cast<uint4*>(to), bit_cast<uint4>(*this));
#else
    store(to);
#endif
  }
};

// Every access is 16 bytes wide. A thread turns a small square in its registers, 4x4 for floats,
// and 16x16 of those change places in shared memory. Rows and cols must be multiples of the
// square's side, or rows would not be aligned; Go launches transpose_padded for the other shapes.
template <typename T>
__global__ void __launch_bounds__(1024, 1)
    transpose(const T* __restrict__ x, T* __restrict__ out, Matrices m) {
  constexpr int kRun = Pack<T>::size, kSquares = 16, kSide = kSquares * kRun;
  alignas(16) __shared__ T tile[kSide][kSide];
  for_each_tile<kSide>(x, out, m, [&](Tile<T> t) {
    // Square (a, b) is kept in column a ^ b. Like padding, that puts the squares of a row and those
    // of a column in different banks, and it wastes no memory.
    block_step(kSquares * kSquares, [&](unsigned square) {
      const int a = square / kSquares, b = square % kSquares;
      if (a * kRun >= t.rows || b * kRun >= t.cols) return;
      Run<T> rows[kRun];
      CK_UNROLL
      for (int r = 0; r < kRun; ++r) {
        rows[r] = Run<T>::load(t.from + (a * kRun + r) * m.cols + b * kRun);
      }
      CK_UNROLL
      for (int c = 0; c < kRun; ++c) {
        Run<T> column;
        CK_UNROLL
        for (int r = 0; r < kRun; ++r) column.elements[r] = rows[r].elements[c];
        column.store(&tile[b * kRun + c][(a ^ b) * kRun]);
      }
    });
    block_step(kSquares * kSquares, [&](unsigned square) {
      const int a = square / kSquares, b = square % kSquares;
      if (a * kRun >= t.cols || b * kRun >= t.rows) return;
      CK_UNROLL
      for (int r = 0; r < kRun; ++r) {
        const int row = a * kRun + r;
        Run<T>::load(&tile[row][(a ^ b) * kRun]).store_global(t.to + row * m.rows + b * kRun);
      }
    });
  });
}

}  // namespace CK_NAMESPACE
