#include "common/sim.h"

#include "common/error.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/regex.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <span>

namespace clreduce {

namespace {

constexpr std::string_view simSeparators = " \t\r\n,";

/// Parses `word` as a `Number`, with an optional C literal suffix. As in Oclgrind, a negative value wraps around if
/// `Number` is unsigned.
template <class Number> Number parseSimNumber(std::string_view word, bool isHex = false) {
  const bool wrapsAround = word.starts_with('-') && !std::is_signed_v<Number>;
  std::string_view digits = word.substr(word.starts_with('+') || wrapsAround ? 1 : 0);
  if (std::is_integral_v<Number> && (digits.starts_with("0x") || digits.starts_with("0X")))
    digits.remove_prefix(2), isHex = true;
  Number number{};
  std::from_chars_result parseResult{};
  if constexpr (std::is_floating_point_v<Number>) {
    parseResult = std::from_chars(digits.begin(), digits.end(), number);
  } else {
    std::make_unsigned_t<Number> bits{};
    parseResult = isHex ? std::from_chars(digits.begin(), digits.end(), bits, 16)
                        : std::from_chars(digits.begin(), digits.end(), number);
    if (isHex) number = static_cast<Number>(bits);
    if (wrapsAround) number = static_cast<Number>(0 - number);
  }
  const std::string_view suffix(parseResult.ptr, digits.end());
  if (parseResult.ec != std::errc() ||
      suffix.find_first_not_of(std::is_integral_v<Number> ? "uUlL" : "fF") != std::string_view::npos)
    throw Error(ExitCode::UsageError, "cannot parse '{:.40}' as a number of the expected type", word);
  return number;
}

/// Returns `value + step`. As in Oclgrind, integers wrap around.
template <class Number> Number addWithWraparound(Number value, Number step) {
  if constexpr (std::is_floating_point_v<Number>)
    return value + step;
  else
    return static_cast<Number>(static_cast<uint64_t>(value) + static_cast<uint64_t>(step));
}

/// The text between `<` and `>` of an argument: an optional type, and keys with colon-separated values.
class SimArgumentHeader {
public:
  explicit SimArgumentHeader(std::string_view text) {
    constexpr std::array<std::string_view, 13> knownKeys{"size", "fill", "range", "noinit", "null",   "dump",  "hex",
                                                         "ro",   "wo",   "image", "format", "offset", "shared"};
    static const boost::regex paddedDelimiter(R"(\s*([=:])\s*)");
    for (const std::string& word : splitString(
             boost::regex_replace(boost::to_lower_copy(std::string(text)), paddedDelimiter, "$1"), simSeparators)) {
      const size_t equalsOffset = std::min(word.find('='), word.size());
      const std::string key = word.substr(0, equalsOffset);
      if (const auto* scalar = std::ranges::find(scalarNames.begin(), scalarNames.end() - 1, word);
          scalar != scalarNames.end() - 1)
        type = static_cast<Scalar>(scalar - scalarNames.begin());
      else if (std::ranges::find(knownKeys, key) != knownKeys.end())
        entries_[key] = splitString(std::string_view(word).substr(equalsOffset), "=:");
      else
        throw Error(ExitCode::UsageError, "unknown key '{:.40}' in an argument header. Use a type or one of: {}", word,
                    fmt::join(knownKeys, ", "));
    }
  }

  bool hasKey(const std::string& key) const { return entries_.contains(key); }

  /// Returns the values of `key`. Throws a usage error unless there are exactly `Count`.
  template <class Number, size_t Count>
  std::array<Number, Count> parseNumbers(const std::string& key, bool isHex = false) const {
    if (!hasKey(key) || entries_.at(key).size() != Count)
      throw Error(ExitCode::UsageError, "the argument header requires {}={}", key,
                  fmt::join(std::vector<std::string>(Count, "NUMBER"), ":"));
    std::array<Number, Count> values{};
    for (size_t index = 0; index < Count; ++index)
      values[index] = parseSimNumber<Number>(entries_.at(key)[index], isHex);
    return values;
  }

  std::optional<Scalar> type;

private:
  std::map<std::string, std::vector<std::string>> entries_;
};

/// Returns the bytes of `count` elements, from the initializer in `header` or from the list `values`. Returns an empty
/// string if there is neither.
template <class Number>
std::string parseSimValues(const SimArgumentHeader& header, std::string_view values, size_t count) {
  const bool isHex = header.hasKey("hex");
  const bool hasInitializer = header.hasKey("fill") || header.hasKey("range") || header.hasKey("noinit");
  std::string bytes;
  bytes.reserve(count * sizeof(Number));
  for (size_t end = 0, begin = 0; (begin = values.find_first_not_of(simSeparators, end)) != std::string_view::npos;) {
    end = values.find_first_of(simSeparators, begin);
    bytes += encodeNumber(parseSimNumber<Number>(values.substr(begin, end - begin), isHex));
  }
  if (!bytes.empty() && bytes.size() != (hasInitializer ? 0 : count * sizeof(Number)))
    throw Error(ExitCode::UsageError, "the argument has {} values, but its header specifies {}",
                bytes.size() / sizeof(Number), hasInitializer ? 0 : count);
  if (!hasInitializer) return bytes;
  auto [value, step, last] =
      header.hasKey("range") ? header.parseNumbers<Number, 3>("range", isHex) : std::array<Number, 3>{};
  if (header.hasKey("fill")) value = header.parseNumbers<Number, 1>("fill", isHex)[0];
  bytes.resize(count * sizeof(Number));
  for (size_t index = 0; index < count; ++index) {
    if (index > 0 && header.hasKey("range")) value = addWithWraparound(value, step);
    std::memcpy(&bytes[index * sizeof value], &value, sizeof value);
  }
  if (header.hasKey("range") &&
      std::abs(static_cast<double>(value) - static_cast<double>(last)) > std::abs(static_cast<double>(step)) * 0.999)
    throw Error(ExitCode::UsageError, "the range of {} values ends at {}, but the header specifies {}", count, value,
                last);
  return bytes;
}

/// Returns the `fill` or `range` initializer that generates `bytes`, or an empty string if there is none.
template <class Number> std::string findSimInitializer(std::string_view bytes) {
  const size_t count = bytes.size() / sizeof(Number);
  const auto getElement = [&](size_t index) { return decodeNumber<Number>(bytes, index * sizeof(Number)); };
  if (count > 1 && bytes.substr(sizeof(Number)) == bytes.substr(0, bytes.size() - sizeof(Number)))
    return fmt::format(" fill={}", getElement(0));
  if (!std::is_integral_v<Number> || count <= 3 || getElement(0) < 0 || getElement(1) <= getElement(0)) return "";
  const auto step = static_cast<Number>(getElement(1) - getElement(0));
  for (size_t index = 1; index < count; ++index)
    if (getElement(index) <= getElement(index - 1) ||
        addWithWraparound(getElement(index - 1), step) != getElement(index))
      return "";
  return fmt::format(" range={}:{}:{}", getElement(0), step, getElement(count - 1));
}

/// Returns the initializer and the value list for `bytes`; at most one is non-empty. Returns std::nullopt if a value is
/// a NaN or an infinity, which Oclgrind cannot parse.
template <class Number> std::optional<std::pair<std::string, std::string>> formatSimValues(std::string_view bytes) {
  std::pair<std::string, std::string> formatted{findSimInitializer<Number>(bytes), ""};
  for (size_t offset = 0; offset < (formatted.first.empty() ? bytes.size() : 1); offset += sizeof(Number)) {
    if (!std::isfinite(decodeNumber<Number>(bytes, offset))) return std::nullopt;
    if (formatted.first.empty())
      fmt::format_to(std::back_inserter(formatted.second), " {}", decodeNumber<Number>(bytes, offset));
  }
  return formatted;
}

std::string formatGlobalOffset(const Geometry& geometry) {
  return geometry.offset == Range{} ? "" : fmt::format(" offset={}", fmt::join(geometry.offset, ":"));
}

/// Overwrites each `#` comment in `text` with spaces.
void replaceCommentsWithSpaces(std::string& text) {
  for (size_t offset = 0; (offset = text.find('#', offset)) != std::string::npos;)
    while (offset < text.size() && text[offset] != '\n') text[offset++] = ' ';
}

} // namespace

SimFile SimFile::parse(std::string text) {
  constexpr size_t sizeCount = 6;
  replaceCommentsWithSpaces(text);
  const std::string_view content = stripByteOrderMark(text);
  size_t headerOffset = content.find('<');
  const std::vector<std::string> preamble = splitString(content.substr(0, headerOffset), simSeparators);
  if (preamble.size() < sizeCount + 2)
    throw Error(
        ExitCode::UsageError,
        "a .sim file must start with the program path, the kernel name, three global sizes and three local sizes");
  const auto kernelName = preamble.end() - sizeCount - 1 -
                          (preamble.size() > sizeCount + 2 && preamble.back().starts_with("offset=") ? 1 : 0);
  const size_t start = content.find(preamble.front());
  size_t end = start; // the end of the program's path, which may contain commas
  std::for_each(preamble.begin(), kernelName,
                [&](const std::string& word) { end = content.find(word, end) + word.size(); });
  SimFile file{.program = joinStrings(splitString(content.substr(start, end - start), " \t\r\n")),
               .kernel = *kernelName,
               .geometry = parseGeometry(std::vector<std::string>(kernelName + 1, preamble.end())),
               .arguments = {}};
  while (headerOffset != std::string::npos) {
    const size_t nextHeaderOffset = content.find('<', headerOffset + 1);
    file.arguments.emplace_back(content.substr(headerOffset, nextHeaderOffset - headerOffset));
    headerOffset = nextHeaderOffset;
  }
  return file;
}

Geometry parseGeometry(const std::vector<std::string>& words) {
  Geometry geometry;
  for (size_t dimension = 0; dimension < 3; ++dimension) {
    geometry.global[dimension] = parseSimNumber<uint32_t>(words.at(dimension));
    geometry.local[dimension] = parseSimNumber<uint32_t>(words.at(dimension + 3));
  }
  if (words.size() > 6)
    std::ranges::copy(SimArgumentHeader(words[6]).parseNumbers<uint32_t, 3>("offset"), geometry.offset.begin());
  return geometry;
}

void validateGeometry(const Geometry& geometry, bool allowsNonUniformGroups) {
  constexpr double maxWorkItemCount = 1U << 30;
  double workItemCount = 1;
  for (size_t dimension = 0; dimension < 3; ++dimension) {
    const uint64_t global = geometry.global[dimension];
    const uint64_t local = geometry.local == Range{} ? 1 : geometry.local[dimension];
    workItemCount *= static_cast<double>(global);
    if (global == 0 || local == 0 || (global % local != 0 && !allowsNonUniformGroups))
      throw Error(ExitCode::UsageError,
                  "the local size {} does not divide the global size {}. Non-uniform work-groups require -cl-std=CL2.0 "
                  "or later",
                  fmt::join(geometry.local, ","), fmt::join(geometry.global, ","));
  }
  if (workItemCount > maxWorkItemCount)
    throw Error(ExitCode::UsageError, "the global size exceeds the limit of 2^30 work-items: it is {}",
                fmt::join(geometry.global, ","));
}

Argument parseArgument(std::string_view text, std::optional<Scalar> defaultType) {
  const size_t end = text.find('>');
  if (!text.starts_with('<') || end == std::string_view::npos)
    throw Error(ExitCode::UsageError,
                "an argument must start with a header, such as <size=16 int fill=0>, but it starts with '{:.40}'",
                text);
  const SimArgumentHeader header(text.substr(1, end - 1));
  if (header.hasKey("null")) return {};
  Argument argument{.type = header.type.value_or(defaultType.value_or(Scalar::UChar)),
                    .size = header.parseNumbers<uint64_t, 1>("size")[0]};
  if (argument.size > maxArgumentBytes)
    throw Error(ExitCode::UsageError, "the argument size exceeds the limit of {} MiB: size={}", maxArgumentBytes >> 20,
                argument.size);
  if (argument.size == 0 || argument.size % getScalarSize(argument.type) != 0)
    throw Error(ExitCode::UsageError, "size={} is not a positive multiple of the size of {}", argument.size,
                getScalarName(argument.type));
  if (header.hasKey("image")) std::ranges::copy(header.parseNumbers<uint16_t, 3>("image"), argument.extent.begin());
  if (header.hasKey("format"))
    std::tie(argument.channelOrder, argument.channelType) =
        std::tuple_cat(header.parseNumbers<uint32_t, 2>("format", true));
  if (header.hasKey("shared")) {
    std::tie(argument.sharedBufferId, argument.sharedOffset) =
        std::tuple_cat(header.parseNumbers<uint32_t, 2>("shared"));
    if (argument.sharedBufferId == 0 || argument.sharedOffset > maxArgumentBytes)
      throw Error(ExitCode::UsageError,
                  "shared=ID:OFFSET requires an ID above 0 and an OFFSET of at most {} MiB, but is {}:{}",
                  maxArgumentBytes >> 20, argument.sharedBufferId, argument.sharedOffset);
  }

  argument.bytes = dispatchOnHostType(argument.type, [&](auto zero) {
    return parseSimValues<decltype(zero)>(header, text.substr(end + 1), argument.size / sizeof zero);
  });
  return argument;
}

bool isFillOrRange(const Argument& argument) {
  return !dispatchOnHostType(argument.type, [&](auto zero) {
            return findSimInitializer<decltype(zero)>(argument.bytes);
          }).empty();
}

std::string formatSimGeometry(const Geometry& geometry) {
  return fmt::format("{} {}{}", fmt::join(geometry.global, " "), fmt::join(geometry.local, " "),
                     formatGlobalOffset(geometry));
}

std::string formatSimArgument(const Argument& argument, bool isDumped) {
  if (argument.size == 0) return "<null>";
  Scalar type = argument.type == Scalar::Half ? Scalar::UShort : argument.type;
  if (argument.size % getScalarSize(type) != 0) type = Scalar::UChar;
  if (argument.bytes.empty()) return fmt::format("<size={} {}>", argument.size, getScalarName(type));
  const auto formatAsType = [&](auto zero) { return formatSimValues<decltype(zero)>(argument.bytes); };
  auto formatted = dispatchOnHostType(type, formatAsType);
  if (!formatted) formatted = dispatchOnHostType(type = Scalar::UInt, formatAsType);
  std::string flags = isDumped ? " dump" : "";
  if (argument.extent != Range{})
    flags += fmt::format(" image={} format={:#x}:{:#x}", fmt::join(argument.extent, ":"), argument.channelOrder,
                         argument.channelType);
  if (argument.sharedBufferId != 0)
    flags += fmt::format(" shared={}:{}", argument.sharedBufferId, argument.sharedOffset);
  return fmt::format("<size={} {}{}{}>{}", argument.size, getScalarName(type), formatted->first, flags,
                     formatted->second);
}

std::string formatSimFile(const Launch& launch, const std::string& program) {
  std::string text =
      fmt::format("{}\n{}\n{}\n{}{}\n", program, launch.kernel.name, fmt::join(launch.geometry.global, " "),
                  fmt::join(launch.geometry.local, " "), formatGlobalOffset(launch.geometry));
  for (size_t index = 0; index < launch.arguments.size(); ++index) {
    const Parameter& parameter = launch.kernel.parameters[index];
    text += fmt::format("\n# {}\n{}\n", parameter.name, formatSimArgument(launch.arguments[index], parameter.isOutput));
  }
  return text;
}

} // namespace clreduce
