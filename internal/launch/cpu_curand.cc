#include "table/curand.cu"
