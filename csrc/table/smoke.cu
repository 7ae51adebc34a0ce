// The table's lines for the kernels of the smoke test.
#include "../kernels/smoke.cuh"

#include "table.h"

namespace CK_NAMESPACE {

void add_smoke(Table& table) {
  CK_KERNEL("smoke", "echo", echo);
  CK_KERNEL("smoke", "roll-call", roll_call);
  CK_KERNEL("smoke", "write-pattern", write_pattern);
  CK_KERNEL("smoke", "check-pattern", check_pattern);
  CK_GPU_KERNEL("memory faults that the process survives", "smoke", "stray-write", stray_write);
}

}  // namespace CK_NAMESPACE
