#include "common/string_utils.h"

#include <boost/algorithm/string.hpp>

namespace clreduce {

std::string joinStrings(const std::vector<std::string>& strings, std::string_view separator) {
  return boost::join(strings, separator);
}

std::vector<std::string> splitString(std::string_view text, std::string_view separators) {
  std::vector<std::string> substrings;
  boost::split(substrings, text, boost::is_any_of(separators));
  std::erase(substrings, "");
  return substrings;
}

} // namespace clreduce
