// Tests of the installed files, and of the consistency of the manual with the program.
#include "passes/passes.h"
#include "test/support/support.h"

#include <boost/regex.hpp>
#include <unistd.h>

namespace clreduce::test {

namespace {

/// Returns the first capture group of each match of `pattern` in `text`.
std::set<std::string> collectCaptureGroups(const std::string& text, const char* pattern) {
  const boost::regex expression(pattern);
  return {boost::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

} // namespace

TEST_CASE("a relocated installation reduces an example as an unprivileged user") {
  const TemporaryWorkingDirectory workspace;
  REQUIRE(workspace
              .runShell(CMAKE " --install " BUILD_DIR
                              " --prefix first && mv first moved && mkdir -m 777 home && chmod 755 . && chmod 777 tmp")
              .exitStatus == 0);
  const std::string dropPrivilegesPrefix = geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups " : "";
  const ShellResult run =
      workspace.runShell("cd home && " + dropPrivilegesPrefix +
                         "env -i PATH=$PWD/../moved/bin:/usr/bin:/bin TMPDIR=$TMPDIR "
                         "clreduce ../moved/share/doc/clreduce/examples/hash_table_fence.cl --device oclgrind");
  INFO(run.standardError);
  CHECK(run.exitStatus == 0);
  CHECK_THAT(run.standardOutput, Contains("to 12 tokens") && Contains("repro.c fails the same way"));
  CHECK_THAT(workspace.runShell("moved/bin/clreduce capture -- true").standardError, Contains("nothing was captured"));
  CHECK_THAT(readFile("moved/share/man/man1/clreduce.1"), Contains("\\-\\-until KIND"));
  CHECK(workspace
            .runShell(
                "bash -O extglob -c '. moved/share/bash-completion/completions/clreduce; COMP_WORDS=(clreduce batch "
                "--sl); COMP_CWORD=2; _clreduce clreduce; echo ${COMPREPLY[@]}'")
            .standardOutput == "--slurm\n");
}

TEST_CASE("the manual lists exactly the implemented options and passes") {
  const TemporaryWorkingDirectory workspace;
  const std::string help =
      workspace.runShell("for command in '' check capture batch recheck fix exec; do clreduce $command --help; done")
          .standardOutput;
  CHECK(collectCaptureGroups(readFile(SOURCE_DIR "/docs/options.md"), R"(^\| `(?:-\w`, `)?(--?\w[\w-]*))") ==
        collectCaptureGroups(help, R"(^  (?:-\w,)?(--?\w[\w-]*))"));
  std::set<std::string> passes;
  for (const Pass& pass : getAllPasses()) passes.emplace(pass.name);
  CHECK(collectCaptureGroups(readFile(SOURCE_DIR "/docs/passes.md"), R"(^\| `([\w-]+)` \|)") == passes);
}

} // namespace clreduce::test
