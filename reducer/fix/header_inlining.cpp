#include "reducer/fix/header_inlining.h"

#include "common/transitive_closure.h"

#include <boost/regex.hpp>
#include <fmt/format.h>

#include <set>

namespace clreduce {
namespace {

class HeaderInliner {
public:
  HeaderInliner(const TestCase& patched, const std::vector<HeaderLookup>& lookups) : lookups_(lookups) {
    for (SourceFile& header : patched.getHeaders()) {
      inlinedPaths_.insert(header.name);
      patchedTexts_[header.name] = std::move(header.text);
    }
    // Also inline each file that includes an inlined file, and each file that is found in the directory of an inlined
    // includer.
    DirectedGraph<std::string> inlinedWith;
    for (const HeaderLookup& lookup : lookups) {
      if (lookup.includerIndex < 0 || !lookup.directiveOffset) continue;
      const std::string& includerPath = lookups[lookup.includerIndex].path;
      inlinedWith[lookup.path].insert(includerPath);
      if (isInIncluderDirectory(lookup)) inlinedWith[includerPath].insert(lookup.path);
    }
    inlinedPaths_ = computeTransitiveClosure(std::move(inlinedPaths_), inlinedWith);
  }

  /// Returns true if `lookup` finds its file in the directory of an inlined header.
  bool needsIncluderDirectory(const HeaderLookup& lookup) const {
    return isInIncluderDirectory(lookup) && isInlined(lookups_[lookup.includerIndex]);
  }

  /// Returns `text` with its includes of inlined headers expanded recursively. `text` is the contents of the file that
  /// the lookup at `lookupIndex` found, or the main source if `lookupIndex` is -1.
  std::string inlineIncludes(const std::string& text, int lookupIndex) const {
    static const boost::regex directivePattern(R"((?:\\\r?\n|//[^\n]*|/\*.*?\*/|"[^"\n]*"|[^\n])*+)");
    static const boost::regex pragmaOncePattern(R"(^[ \t]*#[ \t]*pragma[ \t]+once\b)");
    std::string result;
    auto copiedEnd = text.end() - std::ssize(stripByteOrderMark(text));
    for (int childIndex = lookupIndex + 1; std::cmp_less(childIndex, lookups_.size()); ++childIndex) {
      const HeaderLookup& lookup = lookups_[childIndex];
      if (lookup.includerIndex != lookupIndex || !lookup.directiveOffset || !isInlined(lookup)) continue;
      boost::smatch directiveMatch;
      boost::regex_search(text.begin() + *lookup.directiveOffset, text.end(), directiveMatch, directivePattern,
                          boost::match_continuous);
      result.append(std::exchange(copiedEnd, directiveMatch[0].second), directiveMatch[0].first);
      if (lookup.isEntered) {
        const auto patchedText = patchedTexts_.find(lookup.path);
        const std::string header = inlineIncludes(
            patchedText != patchedTexts_.end() ? patchedText->second : readFile(lookup.path), childIndex);
        result += "#line 1\n" + boost::regex_replace(header, pragmaOncePattern, "") + "\n\n";
      }
      result += fmt::format("#line {}", std::count(text.begin(), copiedEnd, '\n') + 2);
    }
    return result.append(copiedEnd, text.end());
  }

private:
  bool isInIncluderDirectory(const HeaderLookup& lookup) const {
    if (lookup.includerIndex < 0 || lookup.isAngled) return false;
    return (fs::path(lookups_[lookup.includerIndex].path).parent_path() / lookup.name).lexically_normal() ==
           lookup.path;
  }
  bool isInlined(const HeaderLookup& lookup) const { return inlinedPaths_.contains(lookup.path); }

  const std::vector<HeaderLookup>& lookups_;
  std::map<std::string, std::string> patchedTexts_;
  std::set<std::string> inlinedPaths_;
};

} // namespace

std::optional<std::string> inlinePatchedHeaders(const TestCase& patched, const TestCase::Part& unit,
                                                const std::vector<HeaderLookup>& lookups) {
  const HeaderInliner inliner(patched, lookups);
  const auto testsSibling = [&](const HeaderLookup& lookup) {
    return !lookup.directiveOffset && inliner.needsIncluderDirectory(lookup);
  };
  if (std::ranges::any_of(lookups, testsSibling)) return std::nullopt;
  return inliner.inlineIncludes(std::string(patched.getContent(unit)), -1);
}

} // namespace clreduce
