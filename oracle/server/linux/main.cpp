// The entry point of clreduce-oracle on Linux. It is the only clreduce executable that loads a driver.
#include "oracle/server/job_runner.h"
#include "oracle/server/linux/supervisor.h"
#include "oracle/server/relay.h"

int main(int argc, char** argv) {
  using namespace clreduce;
  const std::string_view role = argc == 2 ? argv[1] : "";
  if (role == compileFlag) runCallbackAndExit(runCompilerProcess);
  runCallbackAndExit(role == supervisorFlag ? runSupervisor : runRelay);
}
