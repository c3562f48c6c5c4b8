// The entry point of clreduce-oracle on Windows. It runs as a compiler process, a worker or the relay.
#include "oracle/server/job_runner.h"
#include "oracle/server/relay.h"
#include "oracle/server/windows/process.h"

int main(int argc, char** argv) {
  using namespace clreduce;
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) _setmode(descriptor, O_BINARY);
  if (argc == 3 && argv[1] == compileFlag)
    runCallbackAndExit([&] { initializeCompilerProcess(argv[2]), runCompilerProcess(); });
  runCallbackAndExit(argc == 2 && argv[1] == workerFlag ? runWorker : runRelay);
}
