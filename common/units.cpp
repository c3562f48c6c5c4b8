#include "common/units.h"

#include "common/error.h"

#include <boost/algorithm/string.hpp>

#include <charconv>
#include <map>

namespace clreduce {
namespace {

/// Parses a positive number with a unit suffix, and returns it multiplied by the factor of that suffix in `units`.
double parseQuantity(const std::string& text, const std::map<std::string, double>& units, std::string_view option,
                     std::string_view examples) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const char* suffixBegin = std::from_chars(text.data(), end, number, std::chars_format::fixed).ptr;
  const auto unit = units.find(boost::to_lower_copy(std::string(suffixBegin, end)));
  if (unit == units.end() || !(number > 0 && number * unit->second < 1e15))
    throw Error(ExitCode::UsageError,
                "{} does not accept the value '{}'. Use a positive number with a unit, such as {}", option, text,
                examples);
  return number * unit->second;
}

} // namespace

double parseSeconds(const std::string& text, std::string_view option) {
  return parseQuantity(text, {{"ms", 1e-3}, {"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}},
                       option, "500ms, 10s, 5m or 8h");
}

uint64_t parseByteSize(const std::string& text, std::string_view option) {
  constexpr double mebibyte = 1 << 20;
  constexpr double gibibyte = 1 << 30;
  return static_cast<uint64_t>(parseQuantity(
      text,
      {{"m", mebibyte}, {"mb", mebibyte}, {"mib", mebibyte}, {"g", gibibyte}, {"gb", gibibyte}, {"gib", gibibyte}},
      option, "1024M or 2G"));
}

std::string formatSeconds(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

std::string formatByteSize(uint64_t bytes) { return fmt::format("{} MiB", bytes >> 20); }

} // namespace clreduce
