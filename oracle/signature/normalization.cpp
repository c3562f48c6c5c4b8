#include "oracle/signature/normalization.h"

#include "oracle/reserved_words.h"

#include <boost/regex.hpp>

#include <algorithm>

namespace clreduce {
namespace {

/// Distinguishes user-defined identifiers in a message from the compiler's own words, which may have the same spelling.
class UserIdentifierMatcher {
public:
  explicit UserIdentifierMatcher(std::string_view source) : source_(source), words_(collectSourceWords(source)) {}

  /// Returns true if `word` is a user-defined identifier in the context of the message text `before` and `after` it.
  bool isUserIdentifier(std::string_view word, std::string_view before, std::string_view after) const {
    static const boost::regex identifierPrefix(
        R"((?:['"`]|\b(?:function|kernel|variable|symbol|label|member|field|struct|identifier|parameter):? )\z)",
        boost::regex::icase);
    static const boost::regex clauseEnd(R"(\A(?:\s*(?:[,:;)\]'"`(]|\z)|\.(?:\s|\z)))");
    static const boost::regex preposition(R"((?:\A|\b(?:in|near|of|for|to|at|on|from) |[:,\[({] ?)\z)");
    const auto containsMatch = [](std::string_view text, const boost::regex& pattern) {
      return boost::regex_search(text.begin(), text.end(), pattern, boost::match_single_line);
    };
    if (isOpenClReservedWord(word)) return false;
    if (!words_.contains(word)) return isDerivedIdentifier(word);
    // `a` is both an English article and the first name that the renaming pass assigns.
    return hasIdentifierSpelling(word) || (word != "a" && isFunctionName(word)) ||
           containsMatch(before, identifierPrefix) ||
           (containsMatch(before, preposition) && containsMatch(after, clauseEnd));
  }

private:
  /// Returns true if `word` is spelled like an identifier, and is neither an English word nor an LLVM type such as
  /// `i32`.
  static bool hasIdentifierSpelling(std::string_view word) {
    static const boost::regex llvmType(R"((?:v\d+)?(?:[isp]|b?f)\d+)");
    static const boost::regex identifierSpelling(R"([b-z]|.*(?:[_\d]|[a-z][A-Z]).*)");
    return boost::regex_match(word.begin(), word.end(), identifierSpelling) &&
           !boost::regex_match(word.begin(), word.end(), llvmType);
  }

  bool isFunctionName(std::string_view name) const {
    const boost::regex call("\\b" + std::string(name) + "\\s*\\(");
    return words_.contains(name) && !isOpenClReservedWord(name) &&
           boost::regex_search(source_.begin(), source_.end(), call);
  }

  /// Returns true if `word` is derived from a user-defined identifier, either by the compiler, as in
  /// `_pocl_kernel_NAME_workgroup` and `NAME_param_0`, or by token pasting.
  bool isDerivedIdentifier(std::string_view word) const {
    static const boost::regex symbol(R"(_pocl_\w+|__clang_ocl_kern_\w+|\w+_param_\d+|\w+_block_invoke\w*)");
    if (boost::regex_match(word.begin(), word.end(), symbol)) return true;
    constexpr size_t minPastedLength = 3;
    const auto isPastedPart = [&](const std::string& sourceWord) {
      return sourceWord.size() >= minPastedLength && (word.starts_with(sourceWord) || word.ends_with(sourceWord)) &&
             !isOpenClReservedWord(sourceWord);
    };
    return hasIdentifierSpelling(word) && source_.contains("##") && std::ranges::any_of(words_, isPastedPart);
  }

  std::string_view source_;
  std::set<std::string, std::less<>> words_;
};

/// Returns `message` with the node in an instruction selection error reduced to its types and opcode.
std::string removeNodeOperands(const std::string& message) {
  static const boost::regex selectionDagNode(R"((select: )(?:0x\w+|t\d+): ([\w,]+ = [\w:]*\w).*)");
  static const boost::regex globalIselInstruction(R"((?:select|instruction): \K%\w+:\w+(\(.*?\) = \w+).*)");
  return boost::regex_replace(boost::regex_replace(message, selectionDagNode, "$1$2"), globalIselInstruction, "$1");
}

/// Returns `message` with each mangled name replaced by its first identifier in quotes: `_Z3clzi` becomes `'clz'`.
std::string simplifyMangledNames(const std::string& message) {
  static const boost::regex mangled(R"(['"]?\b_ZL?N?(\d{1,3})(\w+)['"]?)");
  return boost::regex_replace(message, mangled, [](const boost::smatch& match) {
    return "'" + match.str(2).substr(0, std::stoul(match[1])) + "'";
  });
}

} // namespace

std::string normalizeMessage(const std::string& message, std::string_view source) {
  // Matches of capture group 1 are preserved: intrinsic names, vector lengths and error codes.
  static const boost::regex variablePart(
      R"(([%@]?llvm\.[\w.]+|<\d+ x |\b(?i:code|error|status|errno|result):? ?[#(=]?-?\d{1,5}\b))"
      R"(|[^\s'"(]*/[^\s'"]*\.\w+\b(?::\d+)*|(?<![\w.])/[\w.~-]+/[^\s'")]*|\b[\w.-]+\.(?:cl|h|bc|ll|spv|o|tmp)\b(?::\d+)*)"
      R"(|[%@][\w.$]+|\b(?:struct|union|class)\.[\w.]+|\b(?:0x\w+|[tr]?\d+(?:\.\d+)?)\b)");
  static const boost::regex suffixes(R"(\b_(?:\.\w+)+)");
  constexpr size_t maxMessageLength = 300;
  const std::string normalized =
      boost::regex_replace(simplifyMangledNames(removeNodeOperands(message)), variablePart,
                           [](const boost::smatch& match) { return match[1].matched ? match.str(1) : "_"; });
  const UserIdentifierMatcher matcher(source);
  std::string result;
  for (std::string_view remaining = normalized; !remaining.empty() && result.size() < maxMessageLength;) {
    const std::string_view token = consumeWordOrCharacter(remaining);
    const bool isIdentifier = std::isalpha(static_cast<unsigned char>(token.front())) != 0 || token.front() == '_';
    const bool isPartOfIntrinsicName = result.ends_with('.') && result.contains("llvm.");
    result +=
        isIdentifier && !isPartOfIntrinsicName && matcher.isUserIdentifier(token, result, remaining) ? "_" : token;
  }
  return boost::regex_replace(result, suffixes, "_");
}

} // namespace clreduce
