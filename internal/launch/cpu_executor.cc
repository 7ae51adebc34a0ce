// cgo compiles only this folder's files, so the CPU executor is pulled in from here.
#include "executor/cpu.cc"
#include "executor/interface.cc"
