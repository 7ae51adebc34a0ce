// The table's lines for the kernels of the smoke test.
#include "table.h"

namespace CK_NAMESPACE {

void add_smoke(Table&) {}

}  // namespace CK_NAMESPACE
