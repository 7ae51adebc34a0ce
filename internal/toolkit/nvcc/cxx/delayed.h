// Part of runtime.cpp. The delayed build of a library is a copy of the file with other device code
// at its end. delayed.go writes a Forward over the start of each fatbin that it replaces.
#include <dlfcn.h>
#include <fatbinary_section.h>

extern "C" void** __real___cudaRegisterFatBinary(void*);

namespace {

struct Forward {
  char magic[8];
  unsigned long long offset, size;  // of the new fatbin, in the file
  char control[48];                 // the name by which cudakit_variable finds its control
};

// Returns null if it cannot. The library then lacks its control, and is not used.
const unsigned long long* read_fatbin(const Forward& forward) {
  Dl_info library;
  FILE* file = dladdr(&forward, &library) ? fopen(library.dli_fname, "rb") : nullptr;
  if (!file) return nullptr;
  auto* fatbin = new unsigned long long[forward.size / 8 + 1];
  fseek(file, forward.offset, SEEK_SET);
  const size_t read = fread(fatbin, 1, forward.size, file);
  fclose(file);
  return read == forward.size ? fatbin : nullptr;
}

}  // namespace

extern "C" void** __wrap___cudaRegisterFatBinary(__fatBinC_Wrapper_t* original) {
  const auto& forward = *reinterpret_cast<const Forward*>(original->data);
  const auto* fatbin = memcmp(forward.magic, "cudakit", 8) == 0 ? read_fatbin(forward) : nullptr;
  if (!fatbin) return __real___cudaRegisterFatBinary(original);

  void** module = __real___cudaRegisterFatBinary(
      new __fatBinC_Wrapper_t{FATBINC_MAGIC, FATBINC_VERSION, fatbin, nullptr});
  // As in package delay.
  static char symbol[] = "cudakit_delay_control";
  constexpr size_t kControlBytes = 20;
  char* host = new char[kControlBytes];
  note(forward.control, host, nullptr);
  __real___cudaRegisterVar(module, host, symbol, symbol, 0, kControlBytes, 0, 0);
  return module;
}
