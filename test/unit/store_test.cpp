// Unit tests of background writes, of state migration and of markup rendering.
#include "reducer/store/migration.h"
#include "reducer/store/reduction_store.h"
#include "reducer/store/template_renderer.h"
#include "test/support/support.h"

#include <latch>

namespace clreduce::test {

TEST_CASE("a background write does not block its caller, and superseded writes are skipped") {
  std::vector<int> completedWrites;
  std::latch hasStarted(1);
  std::latch mayFinish(1);
  BackgroundWriter writer;
  writer.scheduleWrite([&] {
    hasStarted.count_down();
    mayFinish.wait();
    completedWrites.push_back(1);
  });
  hasStarted.wait();
  for (const int number : {2, 3, 4}) writer.scheduleWrite([&, number] { completedWrites.push_back(number); });
  mayFinish.count_down();
  writer.waitUntilIdle();
  CHECK(completedWrites == std::vector{1, 4});
}

TEST_CASE("a direct use of an output directory waits for its snapshot, and throws the snapshot's error") {
  const TemporaryWorkingDirectory workspace;
  OutputDirectory directory("out", OutputDirectory::Purpose::Reduction);
  directory.saveSnapshotInBackground({{"header.h", "1"}, {"reduced.cl", "1"}}, {{"number", 1}});
  directory.saveSnapshotInBackground({{"reduced.cl", "2"}}, {{"number", 2}});
  directory.saveFile("findings.md", "");
  CHECK(readFile("out/reduced.cl") == "2");
  CHECK(workspace.readResultJson()["number"] == 2);
  CHECK(!fs::exists("out/header.h"));

  writeFile("out/reduced.cl", "user data");
  directory.saveSnapshotInBackground({{"reduced.cl", "3"}}, {{"number", 3}});
  CHECK_THROWS_WITH(directory.saveFile("findings.md", ""), Contains("has been changed"));
  CHECK(readFile("out/reduced.cl") == "user data");
}

TEST_CASE("the migrated state of an older run matches the same invocation, and cannot be replayed") {
  const TestCase input("kernel void k() {}", {});
  const ReductionOptions options;
  ReductionOptions otherOptions;
  otherOptions.timeout = 1;
  for (const int format : {1, 2}) {
    const nlohmann::ordered_json state{
        {"format", format},
        {"version", "0.2.0"},
        {"call", computeDigest(computeLegacyIdentity(options, format) + input.getText())}};
    const auto migrated = migrateReductionState(state, options, input);
    CHECK(migrated["call"] == computeInvocationHash(options, input));
    CHECK(!migrated.contains("version"));
    CHECK(migrateReductionState(state, otherOptions, input)["call"] != computeInvocationHash(otherOptions, input));
  }
}

TEST_CASE("markup escapes text, and prints large numbers exactly") {
  CHECK(renderTemplate("<p>{{text}} {{count}}{{#empty}}!{{/empty}}</p>",
                       {{"text", "<b>\"&{{count}}\x01\xFF"}, {"count", 12345678}, {"empty", ""}}) ==
        "<p>&lt;b&gt;&quot;&amp;{{count}} \xEF\xBF\xBD 12345678</p>");
}

} // namespace clreduce::test
