// The shapes for which mat-gen, add and scale are precompiled.
#pragma once

#include "table.h"

namespace CK_NAMESPACE {

template <template <typename, Index, Index> class Lines, typename T>
void add_each_shape(Table& table) {
  Lines<T, kGeneric, kGeneric>::add_to(table);
  Lines<T, 1, 1>::add_to(table);
  Lines<T, 1, 2>::add_to(table);
  Lines<T, 2, 4>::add_to(table);
  Lines<T, 4, 8>::add_to(table);
  Lines<T, 256, 256>::add_to(table);
  Lines<T, 1024, 1024>::add_to(table);
  Lines<T, 4096, 4096>::add_to(table);
}

}  // namespace CK_NAMESPACE
