// The allocator of checked calls. Its blocks are poisoned, and lie between guard bands.
#pragma once

#include <stddef.h>

// The byte that new blocks are filled with. Outside a checked call it is negative.
extern int cudakit_poison;

// Returns null if there is no room. Both may be called from any thread.
void* cudakit_allocate(size_t bytes);
void cudakit_free(void* data);
