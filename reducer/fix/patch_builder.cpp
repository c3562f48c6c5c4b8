#include "reducer/fix/patch_builder.h"

#include "common/digest.h"
#include "passes/frontend/rewrite_groups.h"
#include "reducer/fix/macro_expansion.h"

#include <boost/regex.hpp>
#include <fmt/format.h>

#include <ranges>

namespace clreduce {
namespace {

/// Returns the preprocessor output `text` without the spaces between tokens that conventional formatting omits.
std::string removeExtraSpaces(std::string_view text) {
  static const boost::regex whitespacePattern(
      R"(("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(?<=[(\[.~!])\s+(?!=)|(?<=->)\s+|\s+(?=[,;)\]\[]|->|\.\s)|(?<=\w)(?<!\bif)(?<!\bfor)(?<!\bwhile)(?<!\breturn)\s+(?=\()|(\s+))");
  return boost::regex_replace(std::string(text), whitespacePattern, "(?1$1)(?2 )", boost::format_all);
}

/// Adds `change` to `changes` unless it is already present. Returns false if a different change overlaps it.
bool addNonOverlappingChange(std::vector<TextChange>& changes, TextChange change) {
  if (std::ranges::contains(changes, change)) return true;
  const bool overlaps = std::ranges::any_of(
      changes, [&](const TextChange& other) { return other.begin < change.end && change.begin < other.end; });
  if (!overlaps) changes.push_back(std::move(change));
  return !overlaps;
}

/// Returns the identifiers that `text` introduces, excluding those that it copies from the source.
std::vector<std::string> getNewIdentifiers(const Text& text) {
  std::string generatedText = text.bytes;
  for (const Text::Copy& copy : text.copies) generatedText.replace(copy.offset, copy.size, copy.size, ' ');
  std::set<std::string> names;
  for (const Token& token : tokenizeText(generatedText))
    if (token.kind == TokenKind::Word) names.insert(generatedText.substr(token.begin, token.end - token.begin));
  return {names.begin(), names.end()};
}

/// Returns the definition `helper` inside an include guard, because the patch for another source may define the same
/// helper in a shared header.
std::string addIncludeGuard(const std::string& helper) {
  const std::string macro =
      "CLREDUCE_HELPER_" + computeDigest(helper.substr(helper.starts_with("static ") ? 7 : 0)).substr(0, 8);
  return fmt::format("#ifndef {0}\n#define {0}\n{1}\n#endif\n\n", macro,
                     helper.substr(0, helper.find_last_not_of('\n') + 1));
}

} // namespace

bool PatchBuilder::isContextFree(const Edit& rewrite) {
  return rewrite.dependencies.empty() && rewrite.replacements.size() == 1 &&
         rewrite.replacements.front().text.copies.empty();
}

TestCase PatchBuilder::replaceFiles(const TestCase& input, const std::map<std::string, std::string>& texts) {
  std::string text = input.getText();
  const auto parts = input.getParts();
  for (const TestCase::Part& part : parts | std::views::reverse)
    if (texts.contains(part.name)) text.replace(part.begin, part.end - part.begin, texts.at(part.name));
  for (const auto& [name, contents] : texts)
    if (!std::ranges::contains(parts, name, &TestCase::Part::name)) text += TestCase::encodeFileStart(name) + contents;
  return input.replaceText(std::move(text));
}

EditedFile& PatchBuilder::getFile(const std::string& name) {
  if (const auto found = files_.find(name); found != files_.end()) return found->second;
  const auto parts = input_.getParts();
  const auto part = std::ranges::find(parts, name, &TestCase::Part::name);
  return files_.emplace(name, part != parts.end() ? std::string(input_.getContent(*part)) : readFile(name))
      .first->second;
}

std::string PatchBuilder::getText(const FileRange& range) {
  return getFile(*range.file).getText().substr(range.begin, range.end - range.begin);
}

PatchBuilder::Files PatchBuilder::getChangedFiles(bool includesSources) {
  Files changed;
  for (const TestCase::Part& unit : includesSources ? input_.getUnits() : std::vector<TestCase::Part>{})
    changed.emplace(unit.name, getFile(unit.name));
  for (const auto& [name, file] : files_)
    if (file.getText() != file.getOriginalText()) changed.emplace(name, file);
  return changed;
}

/// Returns the tokens that `replacement` replaces. For an insertion, returns an empty span at its position.
Span PatchBuilder::getReplacedTokens(const Replacement& replacement) const {
  return preprocessed_.findTokensInRange(replacement.begin, replacement.end);
}

/// Returns the range from `first` through `last`. Returns `std::nullopt` if they are not in order in one file, or if
/// the range contains a directive, which a replacement would delete.
std::optional<FileRange> PatchBuilder::joinRanges(const FileRange& first, const FileRange& last) {
  static const boost::regex directivePattern(R"(\n[ \t]*#(?!#))");
  if (!first.file || first.file != last.file || first.begin > last.begin) return std::nullopt;
  const FileRange range{first.file, first.begin, last.end};
  return boost::regex_search(getText(range), directivePattern) ? std::nullopt : std::optional(range);
}

/// Returns the file range that produces exactly `tokens`, or `std::nullopt` if there is none.
std::optional<FileRange> PatchBuilder::findRange(Span tokens, Level level) {
  if (!tokens || origins_.splitsInvocation(tokens.first, level) || origins_.splitsInvocation(tokens.end, level))
    return std::nullopt;
  return joinRanges(origins_.getRange(tokens.first, level), origins_.getRange(tokens.getLastIndex(), level));
}

/// Returns the range in a macro body at which `replacement` can be applied for all invocations, or `std::nullopt`.
std::optional<FileRange> PatchBuilder::findMacroBodyRange(const Replacement& replacement) {
  const Span anchor = origins_.getAnchor(replacement);
  if (strategy_ != Strategy::EditArguments || !contextFreeOffsets_.contains(replacement.begin) ||
      findInvocationSplits(replacement, Level::Argument).empty())
    return std::nullopt;
  const Origin* firstOrigin = origins_.findOrigin(anchor.first);
  for (uint32_t token = anchor.first; token < anchor.end; ++token) {
    const Origin* origin = origins_.findOrigin(token);
    if (origin == nullptr || origin->macros.empty() ||
        origin->macros.front().first != firstOrigin->macros.front().first)
      return std::nullopt;
  }
  return joinRanges(firstOrigin->spellingRange, origins_.findOrigin(anchor.getLastIndex())->spellingRange);
}

/// Returns the indices of the tokens before which `replacement` splits a macro invocation.
std::vector<uint32_t> PatchBuilder::findInvocationSplits(const Replacement& replacement, Level level) const {
  std::vector spans{getReplacedTokens(replacement)};
  for (const Text::Copy& copy : replacement.text.copies) spans.push_back(origins_.getTokens(copy));
  std::vector<uint32_t> splitTokens;
  for (const Span span : spans)
    for (const uint32_t token : {span.first, span.end})
      if (origins_.splitsInvocation(token, level)) splitTokens.push_back(token);
  return splitTokens;
}

/// Returns true if all tokens of `replacement` come from the arguments of one macro invocation.
bool PatchBuilder::fitsInArgument(const Replacement& replacement) {
  const Span anchor = origins_.getAnchor(replacement);
  const FileRange invocation = origins_.getRange(anchor.first, Level::Statement);
  const auto isFromArguments = [&](Span tokens) {
    return std::ranges::all_of(std::views::iota(tokens.first, tokens.end), [&](uint32_t token) {
      return origins_.getRange(token, Level::Statement) == invocation &&
             origins_.getRange(token, Level::Argument) != invocation;
    });
  };
  return strategy_ == Strategy::EditArguments && isFromArguments(anchor) &&
         std::ranges::all_of(replacement.text.copies,
                             [&](const Text::Copy& copy) { return isFromArguments(origins_.getTokens(copy)); });
}

/// Adds to `changes` the expansion of the outermost macro invocation that produces `token`, or of the invocation in its
/// argument if `level` is `Argument`. Returns false if the invocation cannot be expanded.
bool PatchBuilder::addExpansion(uint32_t token, Level level, bool expandsFully, Changes& changes) {
  const Origin& origin = *origins_.findOrigin(token);
  const MacroInvocation& invocation = level == Level::Argument ? origin.innerInvocation : origin.outerInvocation;
  const Span tokens = origins_.getInvocationTokens(token);
  if (!joinRanges(origin.expansionRange, origin.expansionRange)) return false;
  getFile(*origin.expansionRange.file).joinLines(origin.expansionRange.begin, origin.expansionRange.end);
  std::vector<TextChange>& fileChanges = changes[*origin.expansionRange.file];
  const Dependency anchor{Dependency::Kind::Anchor, tokens.first, tokens.end};
  if (const auto text = invocation.definition.file && invocation.call.file && !expandsFully
                            ? expandOneLevel(getText(invocation.definition), getText(invocation.call))
                            : std::nullopt) {
    const std::string call = getText(invocation.call);
    dependencies_.push_back(
        {anchor,
         {Dependency::Kind::MacroDefinition, token, token + 1, call.substr(0, call.find_first_of("( \t\r\n/\\"))}});
    // An overlapping expansion is deferred to the next level.
    addNonOverlappingChange(fileChanges, {invocation.call.begin, invocation.call.end, *text});
    return true;
  }
  if (tokens.size() >= maxInvocationTokens) return false;
  hasPreprocessedText_ = true;
  dependencies_.push_back({anchor, {Dependency::Kind::Tokens, tokens.first, tokens.end}});
  const uint32_t begin = preprocessed_.getTokens()[tokens.first].begin;
  addNonOverlappingChange(
      fileChanges,
      {origin.expansionRange.begin, origin.expansionRange.end,
       removeExtraSpaces(std::string_view(preprocessed_.getText())
                             .substr(begin, preprocessed_.getTokens()[tokens.getLastIndex()].end - begin))});
  return true;
}

/// Expands macros one level at a time until none of `replacements` splits an invocation. Returns false on failure.
bool PatchBuilder::expandInvocations(const std::vector<Replacement>& replacements) {
  constexpr unsigned maxExpansionDepth = 8; // Each expansion level costs one preprocessor run.
  for (unsigned depth = 0; depth <= maxExpansionDepth + 1; ++depth) {
    Changes changes;
    const bool expandsFully = strategy_ == Strategy::ExpandFully || depth >= maxExpansionDepth;
    for (const Replacement& replacement : replacements) {
      if (replacement.isDependent || findMacroBodyRange(replacement)) continue;
      const Level level = fitsInArgument(replacement) ? Level::Argument : Level::Statement;
      for (const uint32_t token : findInvocationSplits(replacement, level))
        if (!addExpansion(token, level, expandsFully, changes)) return false;
    }
    if (changes.empty()) return true;
    applyChanges(std::move(changes));
    std::map<std::string, std::string> texts;
    for (const auto& [name, file] : files_) texts[name] = file.getText();
    origins_ = TokenOrigins(frontend_, replaceFiles(input_, texts), preprocessed_);
    origins_.loadOrigins(replacements, maxInvocationTokens);
  }
  return false;
}

/// Returns `text` with the user's spelling of the tokens that it copies.
std::string PatchBuilder::restoreSourceSpelling(const Text& text, Level level) {
  std::string result;
  uint32_t copiedEnd = 0;
  for (const Text::Copy& copy : text.copies) {
    const Span tokens = origins_.getTokens(copy);
    appendTokens(result, std::string_view(text.bytes).substr(copiedEnd, copy.offset - copiedEnd));
    while (tokens && result.ends_with(' ') && std::string_view("),;").contains(preprocessed_.getSpelling(tokens.first)))
      result.pop_back();
    const auto range = findRange(tokens, level);
    appendTokens(result, range ? getText(*range) : removeExtraSpaces(text.bytes.substr(copy.offset, copy.size)));
    if (!range && tokens)
      dependencies_.push_back(
          {{Dependency::Kind::Anchor, tokens.first, tokens.end}, {Dependency::Kind::Tokens, tokens.first, tokens.end}});
    copiedEnd = copy.offset + copy.size;
  }
  appendTokens(result, std::string_view(text.bytes).substr(copiedEnd));
  return result;
}

/// Adds the file change that corresponds to `replacement` to `changes`. Returns false if there is none.
bool PatchBuilder::addChange(const Replacement& replacement, Changes& changes) {
  const Span anchor = origins_.getAnchor(replacement);
  const bool isInsertion = replacement.begin == replacement.end;
  const bool isInvocationSplit =
      !replacement.isDependent && !findInvocationSplits(replacement, Level::Statement).empty();
  const Level level = isInvocationSplit ? Level::Argument : Level::Statement;
  auto range = findMacroBodyRange(replacement);
  if (!range) range = isInsertion ? origins_.getRange(anchor.first, level) : findRange(anchor, level);
  if (!range || !range->file) return false;
  if (const FileRange invocation = origins_.getRange(anchor.first, Level::Statement); invocation.file)
    getFile(*invocation.file).joinLines(invocation.begin, invocation.end);
  TextChange change{range->begin, range->end, restoreSourceSpelling(replacement.text, level)};
  if (isInsertion)
    change.begin = change.end =
        replacement.begin == preprocessed_.getTokens()[anchor.first].begin ? range->begin : range->end;
  // A helper definition is inserted before any preceding macros on the line, which expand to no tokens.
  static const boost::regex onlyWordsPattern(R"([\w ]*)");
  const std::string& text = getFile(*range->file).getText();
  const size_t lineStart = findLineStart(text, change.begin);
  if (replacement.isDependent && boost::regex_match(text.substr(lineStart, change.begin - lineStart), onlyWordsPattern))
    change.begin = change.end = lineStart;
  if (replacement.isDependent && input_.getText().contains("include"))
    change.text = (change.begin == lineStart ? "" : "\n") + addIncludeGuard(change.text);
  // One change to a macro body or argument may implement several replacements.
  if (isInvocationSplit) return addNonOverlappingChange(changes[*range->file], std::move(change));
  changes[*range->file].push_back(std::move(change));
  return true;
}

void PatchBuilder::applyChanges(Changes changes) {
  for (auto& [name, fileChanges] : changes) getFile(name).applyChanges(std::move(fileChanges));
}

/// Returns the declared dependencies of `rewrite` and its implicit ones: the tokens that it removes, and the condition
/// that the identifiers it introduces are not macros.
std::vector<Dependency> PatchBuilder::collectDependencies(const Edit& rewrite,
                                                          std::span<const Replacement> mergedReplacements) const {
  std::vector<Dependency> dependencies = rewrite.dependencies;
  std::vector<Span> copies;
  for (const Replacement& replacement : rewrite.replacements)
    for (const Text::Copy& copy : replacement.text.copies) copies.push_back(origins_.getTokens(copy));
  for (const Replacement& replacement : rewrite.replacements) {
    const Span anchor = origins_.getAnchor(replacement);
    dependencies.push_back({Dependency::Kind::Anchor, anchor.first, anchor.end});
    // A helper is defined only once, before its first use.
    for (const Replacement& helper : replacement.isDependent ? mergedReplacements : std::span<const Replacement>{})
      if (const Span helperAnchor = origins_.getAnchor(helper);
          helper.isDependent && helper.text.bytes == replacement.text.bytes)
        dependencies.push_back({Dependency::Kind::Anchor, helperAnchor.first, helperAnchor.end});
    for (std::string& name : getNewIdentifiers(replacement.text))
      dependencies.push_back({Dependency::Kind::MacroDefinition, anchor.first, anchor.end, std::move(name)});
    for (Span removed = getReplacedTokens(replacement); removed; ++removed.first)
      if (std::ranges::none_of(copies, [&](Span copy) { return copy.contains(Span::fromToken(removed.first)); }))
        dependencies.push_back({Dependency::Kind::Definition, removed.first, removed.first + 1});
  }
  return dependencies;
}

bool PatchBuilder::applyRewrites(const std::vector<Edit>& rewrites) {
  const std::vector<Replacement> replacements = mergeRewrites(rewrites);
  for (const Edit& rewrite : rewrites) {
    dependencies_.push_back(collectDependencies(rewrite, replacements));
    if (isContextFree(rewrite)) contextFreeOffsets_.insert(rewrite.replacements.front().begin);
  }
  if (!expandInvocations(replacements)) return false;
  Changes changes;
  for (const Replacement& replacement : replacements)
    if (!addChange(replacement, changes)) return false;
  applyChanges(std::move(changes));
  return true;
}

BuildConditions PatchBuilder::findBuildConditions() {
  // After the expansions, the analysis can determine which macros of an invocation a rewrite does not depend on.
  return frontend_
      .sendRequest(hasPreprocessedText_ ? input_ : origins_.getSource(), BuildConditionsRequest{dependencies_})
      .value_or(BuildConditions{}); // Default-constructed conditions have `isKnown` set to false.
}

} // namespace clreduce
