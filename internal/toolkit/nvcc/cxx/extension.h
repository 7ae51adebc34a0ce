// Makes a Python module of a user's functions that take tensors. This text follows the user's file,
// so it prefixes every name.
#include <tuple>

namespace cudakit_thunk {

// ck_overload<void(int)>::ck_from(&f) is the overload of f that takes an int.
template <class CkSignature>
struct ck_overload;
template <class... CkParams>
struct ck_overload<void(CkParams...)> {
  template <class CkResult>
  static constexpr auto ck_from(CkResult (*ck_function)(CkParams...)) {
    return ck_function;
  }
};

// The type of a parameter's value, for its default.
template <int ck_index, class CkResult, class... CkParams>
std::decay_t<std::tuple_element_t<ck_index, std::tuple<CkParams...>>> ck_param(
    CkResult (*)(CkParams...));

}  // namespace cudakit_thunk

// The device's compile needs only the functions' addresses, which instantiate their kernels.
#ifndef __CUDA_ARCH__
#include <cuda_runtime_api.h>
#include <torch/csrc/utils/pybind.h>

namespace cudakit_thunk {

// cudakit reads the parameters' types from this function's symbol.
template <int ck_function, class... CkParams>
__attribute__((used, noinline)) void ck_signature() {}

// The module has its own copy of the CUDA runtime, so PyTorch never sees a launch that it refused.
inline void ck_check_launches() {
  const cudaError_t ck_status = cudaGetLastError();
  const bool ck_has_no_gpu =
      ck_status == cudaErrorInsufficientDriver || ck_status == cudaErrorNoDevice;
  if (ck_status != cudaSuccess && !ck_has_no_gpu) {
    throw std::runtime_error(std::string("it left a CUDA error unchecked: ") +
                             cudaGetErrorString(ck_status));
  }
}

template <class CkResult, class... CkParams>
pybind11::object ck_call(CkResult (*ck_function)(CkParams...), CkParams... ck_args) {
  if constexpr (std::is_void_v<CkResult>) {
    ck_function(std::forward<CkParams>(ck_args)...);
    return pybind11::none();
  } else {
    return pybind11::cast(ck_function(std::forward<CkParams>(ck_args)...));
  }
}

template <int ck_index, class CkResult, class... CkParams, class... CkNames>
void ck_define(pybind11::module_& ck_module, const char* ck_name,
               CkResult (*ck_function)(CkParams...), const CkNames&... ck_names) {
  ck_signature<ck_index, CkParams...>();
  auto ck_checked = [ck_function](CkParams... ck_args) {
    try {
      pybind11::object ck_result =
          ck_call<CkResult, CkParams...>(ck_function, std::forward<CkParams>(ck_args)...);
      ck_check_launches();
      return ck_result;
    } catch (const c10::Error& ck_error) {
      cudaGetLastError();  // or the next call would be blamed for it
      throw std::runtime_error(ck_error.what_without_backtrace());
    }
  };
  ck_module.def(ck_name, ck_checked, ck_names...);
}

static void ck_define_all(pybind11::module_& ck_module);

}  // namespace cudakit_thunk

// PYBIND11_MODULE would not do: it may answer with another file's module of the same name.
extern "C" __attribute__((visibility("default"))) PyObject* PyInit_cudakit_module() {
  static PyModuleDef ck_definition = {PyModuleDef_HEAD_INIT, "cudakit_module", nullptr, -1};
  try {
    pybind11::module_::import("torch");
    auto ck_module =
        pybind11::reinterpret_steal<pybind11::module_>(PyModule_Create(&ck_definition));
    cudakit_thunk::ck_define_all(ck_module);
    return ck_module.release().ptr();
  } catch (const std::exception& ck_error) {
    PyErr_SetString(PyExc_ImportError, ck_error.what());
    return nullptr;
  }
}
#endif
