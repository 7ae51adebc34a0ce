// Functions that run without a GPU.
#include <stdexcept>

struct alignas(64) Affine {
  float scale, shift;
};

__global__ void kernel(float* x) {}

static int calls;

static void apply(float* x, long n, const Affine& affine, cudaStream_t stream, float extra = 100) {
  if (reinterpret_cast<size_t>(&affine) % alignof(Affine) || stream)
    throw std::logic_error("wrong");
  for (long i = 0; i < n; ++i) x[i] = x[i] * affine.scale + affine.shift + extra;
}

struct Arguments {
  float* x;
  int n;
};
void countDown(Arguments& arguments) {
  while (arguments.n > 0) arguments.x[--arguments.n] += 1;
}

void count(int* total) { *total = calls += STEP; }

void pick(int* chosen) { *chosen = 1; }
void pick(int* chosen, char) { *chosen = 2; }

void throws(int size) { throw std::invalid_argument("size " + std::to_string(size)); }
void throwsNumber() { throw 1; }
cudaError_t returns(cudaError_t status) { return status; }
int returnsNumber() { return 2; }

int main() { abort(); }
