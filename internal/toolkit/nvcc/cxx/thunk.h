// Calls a user's function with arguments that are given as bytes. This text follows call.h and the
// user's file, so it keeps to C++11, includes nothing and prefixes every name.
namespace cudakit_thunk {

template <class... CkTypes>
struct ck_list {};

template <class CkType>
CkType&& ck_declval();

// ck_argument<T>::ck_find returns the address of the value for a parameter of type T.
template <class CkType>
struct ck_argument {
  static void* ck_find(cudakit_call& ck_call, int ck_index) {
    return cudakit_value(ck_call, ck_index, sizeof(CkType));
  }
  typedef CkType ck_stored;
};
template <class CkType>
struct ck_argument<CkType&> : ck_argument<CkType> {};
template <class CkType>
struct ck_argument<CkType&&> : ck_argument<CkType> {};
template <class CkType>
struct ck_argument<const CkType> : ck_argument<CkType> {};
template <>
struct ck_argument<CUstream_st*> {
  static void* ck_find(cudakit_call& ck_call, int) { return cudakit_stream(ck_call); }
  typedef CUstream_st* ck_stored;
};
template <>
struct ck_argument<cublasContext*> {
  static void* ck_find(cudakit_call& ck_call, int) { return cudakit_blas(ck_call); }
  typedef cublasContext* ck_stored;
};

// `f(), ck_result{call}` records a status that f returns. Unlike a function, a comma also takes
// void.
struct ck_result {
  cudakit_call& ck_call;
  void ck_record(const char* ck_type, int ck_status) const {
    ck_call.ck_status_type = ck_type;
    ck_call.ck_status = ck_status;
  }
};
#ifdef __DRIVER_TYPES_H__
inline void operator,(cudaError_t ck_status, ck_result ck_to) {
  ck_to.ck_record("cudaError_t", ck_status);
}
#endif
#ifdef CUBLAS_API_H_
inline void operator,(cublasStatus_t ck_status, ck_result ck_to) {
  ck_to.ck_record("cublasStatus_t", ck_status);
}
#endif
#ifdef __cuda_cuda_h__
inline void operator,(CUresult ck_status, ck_result ck_to) {
  ck_to.ck_record("CUresult", ck_status);
}
#endif

// Default arguments belong to a name and not to an address. CkName::ck_invoke calls by the name.
template <class CkName, class... CkGiven>
auto ck_by_name(int, cudakit_call& ck_call, CkGiven&&... ck_given)
    -> decltype(void(CkName::ck_invoke(ck_declval<CkGiven>()...)), char()) {
  (void)(CkName::ck_invoke(static_cast<CkGiven&&>(ck_given)...), ck_result{ck_call});
  return 0;
}
template <class CkName, class... CkGiven>
long ck_by_name(long, cudakit_call& ck_call, CkGiven&&...) {
  cudakit_wrong_count(ck_call);
  return 0;
}

// ck_binder moves one parameter at a time from CkRest to CkGiven, until the arguments run out.
template <class CkName, class CkRest, class... CkGiven>
struct ck_binder {
  static constexpr int ck_required = sizeof...(CkGiven);

  template <class CkPointer>
  static void ck_run(cudakit_call& ck_call, CkPointer ck_function, CkGiven&&... ck_given) {
    if (ck_call.ck_count != ck_required) cudakit_wrong_count(ck_call);
    (void)(ck_function(static_cast<CkGiven&&>(ck_given)...), ck_result{ck_call});
  }
};
template <class CkName, class CkNext, class... CkRest, class... CkGiven>
struct ck_binder<CkName, ck_list<CkNext, CkRest...>, CkGiven...> {
  typedef ck_binder<CkName, ck_list<CkRest...>, CkGiven..., CkNext> ck_longer;
  static constexpr int ck_index = sizeof...(CkGiven);
  static constexpr bool ck_enough =
      sizeof(ck_by_name<CkName>(0, ck_declval<cudakit_call&>(), ck_declval<CkGiven>()...)) == 1;
  static constexpr int ck_required =
      ck_enough && ck_longer::ck_required == ck_index + 1 ? ck_index : ck_longer::ck_required;

  template <class CkPointer>
  static void ck_run(cudakit_call& ck_call, CkPointer ck_function, CkGiven&&... ck_given) {
    if (ck_call.ck_count == ck_index) {
      ck_by_name<CkName>(0, ck_call, static_cast<CkGiven&&>(ck_given)...);
      return;
    }
    typedef ck_argument<CkNext> ck_next;
    auto* ck_value = static_cast<typename ck_next::ck_stored*>(ck_next::ck_find(ck_call, ck_index));
    ck_longer::ck_run(ck_call, ck_function, static_cast<CkGiven&&>(ck_given)...,
                      static_cast<CkNext&&>(*ck_value));
  }
};

template <class CkName, class CkResult, class... CkParams>
ck_binder<CkName, ck_list<CkParams...>> ck_binder_for(CkResult (*)(CkParams...));

// ck_overload<Name, void(int)>::ck_pointer points to the overload that takes an int.
template <class CkName, class CkSignature>
struct ck_overload;
template <class CkName, class... CkParams>
struct ck_overload<CkName, void(CkParams...)> {
  typedef decltype(CkName::ck_invoke(ck_declval<CkParams>()...)) (*ck_pointer)(CkParams...);
};

}  // namespace cudakit_thunk
