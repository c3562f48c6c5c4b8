// Unit tests of tasks and the event loop, on a simulated clock.
#include "common/async/task.h"
#include "common/bisection.h"
#include "common/clock.h"
#include "test/support/support.h"

#include <experimental/scope>

namespace clreduce::test {

TEST_CASE("destroying a task unwinds it and its own tasks") {
  const SimulatedClock clock;
  std::vector<std::string> events;
  {
    const auto outer = startTask([&] {
      const std::experimental::scope_exit onExit([&] { events.emplace_back("outer"); });
      startTask([&] {
        const std::experimental::scope_exit onInnerExit([&] { events.emplace_back("inner"); });
        sleepFor(10);
        events.emplace_back("finished");
      }).waitForResult();
    });
    sleepFor(1);
    CHECK(events.empty());
  }
  sleepFor(20);
  CHECK(events == std::vector<std::string>{"inner", "outer"});
}

TEST_CASE("a cancelled task can save its work, and its exception is its own") {
  const SimulatedClock clock;
  const auto saveAndRethrow = [](double saveSeconds) {
    try {
      sleepFor(100);
    } catch (const CancelledError&) {
      const DeferCancellation whileSaving;
      sleepFor(saveSeconds);
      throw;
    }
  };
  auto first = startTask([&] { saveAndRethrow(1); });
  auto second = startTask([&] { saveAndRethrow(2); });
  first.cancel({.isBudgetExhausted = true});
  second.cancel({.isBudgetExhausted = false});
  const auto getReason = [](const Task<>& task) -> std::optional<bool> {
    try {
      task.waitForResult();
    } catch (const CancelledError& reason) {
      return reason.isBudgetExhausted;
    }
    return std::nullopt;
  };
  CHECK(getReason(first) == true);
  CHECK(getReason(second) == false);
  CHECK(getMonotonicSeconds() == 2);
}

TEST_CASE("a task window consumes results in index order, and cancels the rest") {
  const SimulatedClock clock;
  std::vector<size_t> consumed;
  size_t startedCount = 0;
  runInWindow(
      100, 3,
      [&](size_t index) {
        ++startedCount;
        sleepFor(10 - static_cast<double>(index));
        return index;
      },
      [&](size_t /*index*/, size_t result) {
        consumed.push_back(result);
        return result < 4;
      });
  CHECK(consumed == std::vector<size_t>{0, 1, 2, 3, 4});
  CHECK(startedCount == 7);
}

TEST_CASE("bisection finds a threshold in either direction, and the acceptable subset") {
  for (int threshold = 0; threshold < 20; ++threshold) {
    CHECK(findLastAccepted(0, 20, [&](int value) { return value <= threshold; }) == threshold);
    CHECK(findLastAccepted(20, 0, [&](int value) { return value > threshold; }) == threshold + 1);
  }
  const std::vector<int> items{1, 2, -3, 4, 5, 6, -7};
  const auto arePositive = [](std::span<const int> subset) { return std::ranges::min(subset) > 0; };
  CHECK(selectAcceptedSubset<int>(items, {arePositive}) == std::vector{1, 2, 4, 5, 6});
}

} // namespace clreduce::test
