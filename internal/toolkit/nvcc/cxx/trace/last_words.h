// Calls a function before the process ends, or becomes another program, without running its exit
// handlers. Python's multiprocessing ends each forked child that way. LD_PRELOAD would do this too,
// but AddressSanitizer refuses it, and it would reach programs that never use CUDA.
#pragma once

#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

// It may be called in a signal handler, and in the child of a fork or a vfork.
void (*last_words)();

template <auto kOriginal, class Result, class... Arguments>
Result after_last_words(Arguments... arguments) {
  last_words();
  return kOriginal(arguments...);
}

void* replacement_for(const char* symbol) {
  using Text = const char*;
  using List = char* const*;
  const struct {
    const char* symbol;
    void* function;
  } replacements[] = {
      {"_exit", reinterpret_cast<void*>(after_last_words<_exit, void, int>)},
      {"_Exit", reinterpret_cast<void*>(after_last_words<_exit, void, int>)},
      {"execv", reinterpret_cast<void*>(after_last_words<execv, int, Text, List>)},
      {"execvp", reinterpret_cast<void*>(after_last_words<execvp, int, Text, List>)},
      {"execve", reinterpret_cast<void*>(after_last_words<execve, int, Text, List, List>)},
  };
  for (const auto& one : replacements) {
    if (strcmp(one.symbol, symbol) == 0) return one.function;
  }
  return nullptr;
}

const ElfW(Phdr) * segment_of(const dl_phdr_info& object, uint32_t type) {
  for (int i = 0; i < object.dlpi_phnum; ++i) {
    if (object.dlpi_phdr[i].p_type == type) return &object.dlpi_phdr[i];
  }
  return nullptr;
}

// Changes an entry of the table through which an object calls other libraries.
void write_slot(const dl_phdr_info& object, uintptr_t slot, void* function) {
  const uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
  const uintptr_t page = slot & -page_bytes;
  // The loader has made the whole pages of this segment read-only.
  const auto* sealed = segment_of(object, PT_GNU_RELRO);
  const uintptr_t start = sealed ? object.dlpi_addr + sealed->p_vaddr : 0;
  const bool is_sealed = sealed && slot >= start && page + page_bytes <= start + sealed->p_memsz;
  if (is_sealed && mprotect(reinterpret_cast<void*>(page), page_bytes, PROT_READ | PROT_WRITE)) {
    return;
  }
  *reinterpret_cast<void**>(slot) = function;
  if (is_sealed) mprotect(reinterpret_cast<void*>(page), page_bytes, PROT_READ);
}

int redirect_calls(dl_phdr_info* object, size_t, void*) {
  const auto* segment = segment_of(*object, PT_DYNAMIC);
  if (!segment) return 0;
  const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object->dlpi_addr + segment->p_vaddr);
  if (entry == _DYNAMIC) return 0;  // this library calls the originals
  uintptr_t values[DT_NUM] = {};
  for (; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag < DT_NUM) values[entry->d_tag] = entry->d_un.d_val;
  }
  // The loader makes these addresses absolute in most objects, but not in all.
  const auto address = [&](int tag) {
    return values[tag] < object->dlpi_addr ? values[tag] + object->dlpi_addr : values[tag];
  };
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(address(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(address(DT_STRTAB));
  const auto redirect = [&](int table, int size) {
    const auto* relocations = reinterpret_cast<const ElfW(Rela)*>(address(table));
    for (size_t i = 0; i < values[size] / sizeof *relocations; ++i) {
      const auto type = ELF64_R_TYPE(relocations[i].r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_AARCH64_JUMP_SLOT) {
        continue;
      }
      const auto& symbol = symbols[ELF64_R_SYM(relocations[i].r_info)];
      void* function = replacement_for(names + symbol.st_name);
      // A program that takes the address of the function owns it, and would call itself for ever.
      if (function && symbol.st_value == 0) {
        write_slot(*object, object->dlpi_addr + relocations[i].r_offset, function);
      }
    }
  };
  redirect(DT_JMPREL, DT_PLTRELSZ);
  redirect(DT_RELA, DT_RELASZ);
  return 0;
}

// This reaches the program, and the libraries that it has loaded so far.
void set_last_words(void (*function)()) {
  last_words = function;
  dl_iterate_phdr(redirect_calls, nullptr);
}

}  // namespace
