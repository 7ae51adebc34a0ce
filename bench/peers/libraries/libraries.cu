// The other libraries, each behind a ck_library_call so that cudakit's engine checks and times them
// beside its own kernels. This builds into libpeers.so. cuRAND and cuBLAS are opened at run time,
// so the program starts without them and can say which is absent.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <dlfcn.h>
#include <library_types.h>

#include <cstdint>
#include <cub/device/device_transform.cuh>
#include <map>
#include <string>

namespace {

// The one argument of every call; `arguments` in libraries.go.
struct Arguments {
  void *x, *y, *out;
  std::int64_t count;
  enum : std::int32_t { kF32, kF64, kF16, kBF16 } type;
  std::int32_t normal, generator, ordering;
  double alpha;
};

const Arguments& arguments_of(void* const* args) { return *static_cast<Arguments*>(args[0]); }

// Calls work with a value of the element type.
template <typename Work>
int with_type(const Arguments& a, Work work) {
  switch (a.type) {
    case Arguments::kF64:
      return work(double{});
    case Arguments::kF16:
      return work(__half{});
    case Arguments::kBF16:
      return work(__nv_bfloat16{});
    default:
      return work(float{});
  }
}

template <typename T>
using Arithmetic = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <typename T>
struct Add {
  __device__ T operator()(T x, T y) const { return T(Arithmetic<T>(x) + Arithmetic<T>(y)); }
};

template <typename T>
struct Scale {
  Arithmetic<T> alpha;
  __device__ T operator()(T x) const { return T(alpha * Arithmetic<T>(x)); }
};

// The most that a fill could do: one 16-byte store per thread. The values are irregular, as
// constant ones would draw less power; writeOnlyReference in libraries.go is their twin.
__global__ void write_only(uint4* out, std::int64_t packs) {
  const std::int64_t p = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const auto word = [p](unsigned k) {
    return (4u * unsigned(p) + k) * 2654435761u >> 9 | 0x3f800000u;
  };
  if (p < packs) out[p] = {word(0), word(1), word(2), word(3)};
}

void* open_first(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    for (const std::string folder : {"", "/usr/local/cuda/lib64/"}) {
      if (void* library = dlopen((folder + name).c_str(), RTLD_NOW)) return library;
    }
  }
  return nullptr;
}

void* curand() {
  static void* const library = open_first({"libcurand.so.10"});
  return library;
}

void* cublas() {
  static void* const library = open_first({"libcublas.so.13", "libcublas.so.12"});
  return library;
}

// Both libraries return 0 for success. The arguments must have the C function's own types.
template <typename... Args>
bool call(void* library, const char* function, Args... args) {
  const auto address = reinterpret_cast<int (*)(Args...)>(dlsym(library, function));
  return address != nullptr && address(args...) == 0;
}

int status(bool succeeded) { return succeeded ? cudaSuccess : cudaErrorUnknown; }

// A handle on the stream, or null. Setting the stream again would reset the handle's workspace.
void* cublas_on(void* stream) {
  static std::map<void*, void*> handles;
  void*& handle = handles[stream];
  if (handle == nullptr && !(call(cublas(), "cublasCreate_v2", &handle) &&
                             call(cublas(), "cublasSetStream_v2", handle, stream))) {
    handle = nullptr;
  }
  return handle;
}

struct BlasTypes {
  cudaDataType storage, arithmetic;
};

BlasTypes blas_types(const Arguments& a) {
  constexpr cudaDataType kStorage[] = {CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF};
  return {kStorage[a.type], a.type == Arguments::kF64 ? CUDA_R_64F : CUDA_R_32F};
}

}  // namespace

extern "C" {

int peer_has_curand() { return curand() != nullptr; }
int peer_has_cublas() { return cublas() != nullptr; }

int peer_write_only(void* const* args, void* stream) {
  const Arguments& a = arguments_of(args);
  const std::int64_t packs = a.count / 4;
  write_only<<<(packs + 255) / 256, 256, 0, cudaStream_t(stream)>>>(static_cast<uint4*>(a.out),
                                                                    packs);
  return cudaGetLastError();
}

int peer_cub_add(void* const* args, void* stream) {
  const Arguments& a = arguments_of(args);
  return with_type(a, [&](auto zero) {
    using T = decltype(zero);
    return cub::DeviceTransform::Transform(
        cuda::std::make_tuple(static_cast<T*>(a.x), static_cast<T*>(a.y)), static_cast<T*>(a.out),
        a.count, Add<T>{}, cudaStream_t(stream));
  });
}

int peer_cub_scale(void* const* args, void* stream) {
  const Arguments& a = arguments_of(args);
  return with_type(a, [&](auto zero) {
    using T = decltype(zero);
    return cub::DeviceTransform::Transform(cuda::std::make_tuple(static_cast<T*>(a.x)),
                                           static_cast<T*>(a.out), a.count,
                                           Scale<T>{Arithmetic<T>(a.alpha)}, cudaStream_t(stream));
  });
}

// x += y.
int peer_cublas_add(void* const* args, void* stream) {
  const Arguments& a = arguments_of(args);
  const BlasTypes types = blas_types(a);
  return with_type(a, [&](auto zero) {
    const Arithmetic<decltype(zero)> one = 1;
    return status(call(cublas(), "cublasAxpyEx", cublas_on(stream), int(a.count), &one,
                       types.arithmetic, a.y, types.storage, 1, a.x, types.storage, 1,
                       types.arithmetic));
  });
}

// x *= alpha.
int peer_cublas_scale(void* const* args, void* stream) {
  const Arguments& a = arguments_of(args);
  const BlasTypes types = blas_types(a);
  return with_type(a, [&](auto zero) {
    const auto alpha = Arithmetic<decltype(zero)>(a.alpha);
    return status(call(cublas(), "cublasScalEx", cublas_on(stream), int(a.count), &alpha,
                       types.arithmetic, a.x, types.storage, 1, types.arithmetic));
  });
}

// out = alpha * x + beta * y, for f32 and f64 alone.
static int geam(const Arguments& a, double alpha, double beta, void* stream) {
  constexpr int kRows = 1 << 12, kNoTranspose = 0;
  const auto with = [&](const char* function, auto typed_alpha, decltype(typed_alpha) typed_beta) {
    return status(call(cublas(), function, cublas_on(stream), kNoTranspose, kNoTranspose, kRows,
                       int(a.count / kRows), &typed_alpha, a.x, kRows, &typed_beta,
                       a.y ? a.y : a.out, kRows, a.out, kRows));
  };
  return a.type == Arguments::kF64 ? with("cublasDgeam", alpha, beta)
                                   : with("cublasSgeam", float(alpha), float(beta));
}

int peer_geam_add(void* const* args, void* stream) {
  return geam(arguments_of(args), 1, 1, stream);
}

int peer_geam_scale(void* const* args, void* stream) {
  return geam(arguments_of(args), arguments_of(args).alpha, 0, stream);
}

// out = alpha * x * transpose(y), for square f16 matrices whose side is count, with f32 sums.
int peer_cublas_product(void* const* args, void* stream) {
  constexpr int kNoTranspose = 0, kTranspose = 1, kCompute32F = 68, kDefaultAlgorithm = -1;
  const Arguments& a = arguments_of(args);
  const int side = int(a.count);
  const float alpha = float(a.alpha), beta = 0;
  return status(call(cublas(), "cublasGemmEx", cublas_on(stream), kTranspose, kNoTranspose, side,
                     side, side, &alpha, a.y, CUDA_R_16F, side, a.x, CUDA_R_16F, side, &beta, a.out,
                     CUDA_R_16F, side, kCompute32F, kDefaultAlgorithm));
}

int peer_curand(void* const* args, void* stream) {
  const Arguments& a = arguments_of(args);
  static std::map<std::pair<int, int>, void*> generators;
  void*& g = generators[{a.generator, a.ordering}];
  if (g == nullptr && !(call(curand(), "curandCreateGenerator", &g, a.generator) &&
                        call(curand(), "curandSetGeneratorOrdering", g, a.ordering))) {
    return status(false);
  }
  if (!call(curand(), "curandSetStream", g, stream)) return status(false);
  const auto count = static_cast<std::size_t>(a.count);
  if (!a.normal) {
    const bool wide = a.type == Arguments::kF64;
    return status(call(curand(), wide ? "curandGenerateUniformDouble" : "curandGenerateUniform", g,
                       a.out, count));
  }
  return status(a.type == Arguments::kF64
                    ? call(curand(), "curandGenerateNormalDouble", g, a.out, count, 0.0, 1.0)
                    : call(curand(), "curandGenerateNormal", g, a.out, count, 0.0f, 1.0f));
}

}  // extern "C"
