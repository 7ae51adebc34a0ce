// glibc declares sinpi and cospi from 2.41 on, and rsqrt from 2.42, all as noexcept. CUDA before
// 13.2 has by then declared some of them without it, and nvcc refuses the pair. This file stands
// in front of glibc's and renames its declarations, which leaves CUDA's as the only ones.
// math.h includes it once for each floating-point type, so it has no guard.
#if defined(__CUDACC__) && defined(__MATH_FUNCTIONS_H__)

#pragma push_macro("rsqrt")
#pragma push_macro("rsqrtf")
#pragma push_macro("sinpi")
#pragma push_macro("sinpif")
#pragma push_macro("cospi")
#pragma push_macro("cospif")
#define rsqrt(x) __glibc_rsqrt(x)
#define rsqrtf(x) __glibc_rsqrtf(x)
#define sinpi(x) __glibc_sinpi(x)
#define sinpif(x) __glibc_sinpif(x)
#define cospi(x) __glibc_cospi(x)
#define cospif(x) __glibc_cospif(x)

#include_next <bits/mathcalls.h>

#pragma pop_macro("rsqrt")
#pragma pop_macro("rsqrtf")
#pragma pop_macro("sinpi")
#pragma pop_macro("sinpif")
#pragma pop_macro("cospi")
#pragma pop_macro("cospif")

#else
#include_next <bits/mathcalls.h>
#endif
