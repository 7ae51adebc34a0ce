// The ways in which an extension declares and exports its functions.
#include <ATen/ATen.h>
#include <torch/csrc/utils/pybind.h>
#include <torch/library.h>

namespace ops {
constexpr float kScale = 2;
using Array = at::Tensor;

at::Tensor affine(const at::Tensor&, std::optional<at::Tensor> bias = std::nullopt,
                  float scale = kScale, std::string message = "one dimension; no more");

at::Tensor affine(const at::Tensor& in, std::optional<at::Tensor> bias, float scale,
                  std::string message) {
  TORCH_CHECK(in.dim() == 1, message);
  return bias ? in * scale + *bias : in * scale;
}

static void fill(Array& index, int64_t value) { index.data_ptr<int64_t>()[0] = value; }
}  // namespace ops

template <class T>
at::Tensor ramp(int n) {
  return at::arange(n, c10::CppTypeToScalarType<T>::value);
}

void both(float*) {}
std::tuple<at::Tensor, at::Tensor> both(at::Tensor x) { return {x, -x}; }

#define COPY(name) \
  at::Tensor name(at::Tensor x) { return x.clone(); }
COPY(by_macro)

void pointers(float* x) {}
void mixed(at::Tensor x, float* out) {}

TORCH_LIBRARY(tensors, m) { m.def("copy(Tensor x) -> Tensor"); }
TORCH_LIBRARY_IMPL(tensors, CPU, m) { m.impl("copy", &by_macro); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &ops::affine); }
