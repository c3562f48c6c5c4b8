// Unit tests of failure signatures, which identify a compiler bug independently of the kernel that triggers it.
#include "oracle/signature/log.h"
#include "oracle/signature/signature.h"
#include "test/support/support.h"

namespace clreduce::test {
namespace {

std::string computeSignatureFromOutput(OutcomeKind kind, const std::string& output, const std::string& source = "") {
  ExecutionResult result;
  result.kind = kind;
  result.output = output;
  result.stack = parsePrintedStackTrace(output);
  return computeSignature(result, source);
}

} // namespace

TEST_CASE("signatures omit addresses, paths and identifiers that vary between kernels") {
  const auto haveSameSignature = [](OutcomeKind kind, const std::string& first, const std::string& second) {
    return areSignaturesEquivalent(computeSignatureFromOutput(kind, first, "int blur; /* cannot */"),
                                   computeSignatureFromOutput(kind, second, "int a;"));
  };
  CHECK(haveSameSignature(OutcomeKind::Abort, "LLVM ERROR: cannot select 0x55aa: t12 in blur, a thing",
                          "LLVM ERROR: cannot select 0x7fbb00: t3 in a, a thing"));
  CHECK(!haveSameSignature(OutcomeKind::Abort, "LLVM ERROR: cannot select", "LLVM ERROR: will select"));
  CHECK(haveSameSignature(OutcomeKind::Error, "/tmp/x_1Ab.cl:12:3: error: no room for '%blur.i'",
                          "/tmp/y_9.cl:1:1: error: no room for '%a'"));
  CHECK(computeSignatureFromOutput(
            OutcomeKind::Abort,
            "app: /src/lib/Type.h:389: llvm::Type* llvm::Type::get(int) const: Assertion `ok' failed.") ==
        "abort in build: Type.h:389: get: Assertion `ok' failed");
  CHECK(computeSignatureFromOutput(OutcomeKind::Abort, "thread 'x' panicked at 'index 7', ../core/program.rs:588:14") ==
        "abort in build: panic at program.rs:588");
  CHECK(computeSignatureFromOutput(
            OutcomeKind::Segv,
            "3.\tRunning pass 'Manager' on module 'k.cl'.\n4.\tRunning pass 'ISel' on function '@blur'\n"
            " #0 0x00007f00000011b1 llvm::sys::PrintStackTrace() (/lib/libLLVM.so+0x11b1)\n"
            " #1 0x00007f0000002050 (/lib/libc.so.6+0x2050)\n #2 0x00007f0000003746 f() (/lib/libLLVM.so+0x3746)\n"
            " #3 0x00007f000000446b (/lib/libLLVM.so+0x446b)\n #4 0x00007f0000005172 (/lib/libLLVM.so+0x5172)\n") ==
        "segv in build: pass 'ISel', libLLVM.so+0x*746 < libLLVM.so+0x*46b");
}

TEST_CASE("a signature contains the diagnostic that distinguishes the failure") {
  const std::string source = "kernel void blur(global float *registers, int my_count) { fma(clz(1), select(2)); }";
  const auto [output, expectedCause] = GENERATE(table<std::string, std::string>({
      {"LLVM ERROR: Cannot select: 0x55a: v4f32 = fma nnan 0x1, 0x2, k.cl:3:4",
       "LLVM ERROR: Cannot select: v4f32 = fma"},
      {"error in backend: Cannot select: t7: i64,ch = load<(load (s64))> t0",
       "error in backend: Cannot select: i64,ch = load"},
      {"LLVM ERROR: Cannot select: intrinsic %llvm.blur.f32", "LLVM ERROR: Cannot select: intrinsic %llvm.blur.f32"},
      {"LLVM ERROR: unable to legalize instruction: %5:_(s128) = G_MUL %1, %2 (in function: blur)",
       "LLVM ERROR: unable to legalize instruction: (s128) = G_MUL"},
      {"3 errors generated.\nerror: /tmp/x_1.cl:1:39: ran out of registers in blur",
       "error: ran out of registers in _"},
      {"Error(s) while linking: \nCannot find symbol _Z3clzi in kernel library\nDevice cpu failed to build the program",
       "Cannot find symbol 'clz' in kernel library"},
      {"Linking done\nFailed to build device program\nremark: x: 15 instructions\nJIT session error: Symbols not "
       "found: [ my_count ]",
       "JIT session error: Symbols not found: [ _ ]"},
      {"k.cl:1:5: warning: LLVM ERROR\n  int error;\n      ^\nptxas fatal   : bad 'ctlz' (error code 7) at 0x20",
       "ptxas fatal   : bad 'ctlz' (error code 7) at _"},
      {"Error: unimplemented function(s) used:\n_Z3fmaff is undefined",
       "Error: unimplemented function(s) used: 'fma' is undefined"},
  }));
  CHECK(computeSignatureFromOutput(OutcomeKind::Error, output, source) == "error in build: " + expectedCause);
}

TEST_CASE("signatures match exactly, except that link and build errors are equivalent") {
  CHECK(!areSignaturesEquivalent("abort in build: no room for _", "abort in build: no room for clz"));
  CHECK(!areSignaturesEquivalent("abort in build: cannot link", "abort in build: cannot compile"));
  CHECK(areSignaturesEquivalent("error in link: CL_LINK_PROGRAM_FAILURE, no",
                                "error in build: CL_BUILD_PROGRAM_FAILURE, no"));
  CHECK(
      std::vector<std::string>{getOpenClErrorName(-19), getOpenClErrorName(-54), getOpenClErrorName(-9999)} ==
      std::vector<std::string>{"CL_KERNEL_ARG_INFO_NOT_AVAILABLE", "CL_INVALID_WORK_GROUP_SIZE", "OpenCL error -9999"});
}

} // namespace clreduce::test
