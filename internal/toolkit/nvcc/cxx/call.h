// What a thunk and runtime.cpp share. The names are prefixed to keep clear of a user's macros.
struct CUstream_st;
struct cublasContext;

// One call of a user's function.
struct cudakit_call {
  int ck_device;  // negative for a call that must not touch CUDA
  int ck_count;   // of the arguments
  void* const* ck_values;
  const unsigned long* ck_sizes;

  CUstream_st* ck_stream;
  cublasContext* ck_blas;
  // Set only with ck_blas, so that a library that needs no handle does not need cuBLAS.
  void (*ck_set_blas_stream)(cudakit_call&);

  const char* ck_status_type;  // of the value that the function returned, if that is a status
  int ck_status;
};

extern "C" {
void* cudakit_value(cudakit_call&, int ck_index, unsigned long ck_size);
void* cudakit_stream(cudakit_call&);
void* cudakit_blas(cudakit_call&);
void cudakit_wrong_count(cudakit_call&);
}
