#include "table/builtins.cu"
