#include "table/experiments.cu"
