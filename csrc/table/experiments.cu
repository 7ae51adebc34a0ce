// The table's lines for the kernels of the experiments.
#include "table.h"

namespace CK_NAMESPACE {

void add_experiments(Table&) {}

}  // namespace CK_NAMESPACE
