#include "table/smoke.cu"
