#include "passes/frontend/token_stream.h"

#include <algorithm>
#include <unordered_set>

namespace clreduce {
namespace {

constexpr std::string_view openingBracketCharacters = "([{", closingBracketCharacters = ")]}";

} // namespace

TokenStream::TokenStream(TestCase testCase)
    : testCase_(std::move(testCase)), closingBrackets_(size()), bracketDepths_(size() + 1) {
  std::vector<uint32_t> openBrackets;
  for (uint32_t tokenIndex = 0; tokenIndex < size(); ++tokenIndex) {
    if (!isCode(tokenIndex)) openBrackets.clear();
    bracketDepths_[tokenIndex] = static_cast<uint32_t>(openBrackets.size());
    if (!hasKind(tokenIndex, TokenKind::Punctuation)) continue;
    const char character = (*this)[tokenIndex].front();
    if (openingBracketCharacters.contains(character)) {
      openBrackets.push_back(tokenIndex);
    } else if (!openBrackets.empty() && closingBracketCharacters.find(character) ==
                                            openingBracketCharacters.find((*this)[openBrackets.back()].front())) {
      closingBrackets_[openBrackets.back()] = tokenIndex;
      openBrackets.pop_back();
    }
  }
}

bool TokenStream::hasSpelling(uint32_t token, std::initializer_list<std::string_view> spellings) const {
  return isCode(token) && std::ranges::find(spellings, (*this)[token]) != spellings.end();
}

Span TokenStream::getBracketSpan(uint32_t opener) const {
  return opener < size() && closingBrackets_[opener] != 0 ? Span{opener, closingBrackets_[opener] + 1} : Span{};
}

bool TokenStream::isBalanced(Span span) const {
  return bracketDepths_[span.first] == bracketDepths_[span.end] &&
         *std::min_element(&bracketDepths_[span.first], &bracketDepths_[span.end]) == bracketDepths_[span.first];
}

uint32_t TokenStream::findDelimiter(uint32_t start, std::initializer_list<std::string_view> spellings) const {
  while (isCode(start) && !hasSpelling(start, spellings) && !hasSpelling(start, {")", "]", "}"}))
    start = std::max(start + 1, getBracketSpan(start).end);
  return start;
}

std::vector<Span> TokenStream::splitAtCommas(Span brackets) const {
  std::vector<Span> elements;
  for (uint32_t first = brackets.first + 1; brackets && first < brackets.getLastIndex();) {
    elements.push_back({first, std::min(findDelimiter(first, {","}), brackets.getLastIndex())});
    first = elements.back().end + 1;
  }
  return elements;
}

Span TokenStream::getLineSpan(uint32_t first) const {
  uint32_t end = first + 1;
  while (end < size() && !getToken(end).startsLine) ++end;
  return {first, end};
}

std::vector<Span> TokenStream::findDirectives() const {
  std::vector<Span> lines;
  for (uint32_t tokenIndex = 0; tokenIndex < size(); ++tokenIndex)
    if (getToken(tokenIndex).inDirective && getToken(tokenIndex).startsLine) lines.push_back(getLineSpan(tokenIndex));
  return lines;
}

std::vector<std::pair<uint32_t, uint32_t>> TokenStream::findComments() const {
  std::vector<std::pair<uint32_t, uint32_t>> ranges;
  for (uint32_t tokenIndex = 0; tokenIndex < size(); ++tokenIndex) {
    const std::string_view textBeforeNextToken =
        std::string_view(testCase_.getText())
            .substr(0, tokenIndex + 1 < size() ? getToken(tokenIndex + 1).begin : std::string_view::npos);
    for (size_t begin = textBeforeNextToken.find('/', getToken(tokenIndex).end); begin != std::string_view::npos;) {
      const bool isBlockComment = textBeforeNextToken.substr(begin).starts_with("/*");
      const size_t terminator =
          isBlockComment ? textBeforeNextToken.find("*/", begin + 2) : textBeforeNextToken.find('\n', begin);
      const size_t end =
          terminator == std::string_view::npos ? textBeforeNextToken.size() : terminator + (isBlockComment ? 2 : 0);
      ranges.emplace_back(begin, end);
      begin = textBeforeNextToken.find('/', end);
    }
  }
  return ranges;
}

Text TokenStream::copyText(Span span) const {
  if (!span) return {};
  const uint32_t begin = getToken(span.first).begin;
  const uint32_t length = getToken(span.getLastIndex()).end - begin;
  Text text(testCase_.getText().substr(begin, length));
  text.copies.push_back({0, begin, length});
  // A directive must be on a line of its own.
  return Text(getToken(span.first).inDirective && getToken(span.first).startsLine ? "\n" : "") + text +
         (getToken(span.getLastIndex()).inDirective && getLineSpan(span.getLastIndex()).size() == 1 &&
                  (*this)[span.first] == "#"
              ? "\n"
              : "");
}

Text TokenStream::copyText(Span span, std::vector<std::pair<Span, Text>> substitutions) const {
  std::ranges::sort(substitutions, {}, [](const auto& substitution) { return substitution.first.first; });
  Text text;
  uint32_t cursor = span.first;
  for (const auto& [target, replacement] : substitutions) {
    if (!target || target.first < cursor || target.end > span.end) continue;
    text += copyText({cursor, target.first}) + " " + replacement + " ";
    cursor = target.end;
  }
  return text + copyText({cursor, span.end});
}

std::string makeShortName(unsigned nameIndex) {
  return static_cast<char>('a' + nameIndex % 26) + (nameIndex < 26 ? "" : std::to_string(nameIndex / 26));
}

std::string TokenStream::makeUnusedName(unsigned nameIndex) const {
  std::unordered_set<std::string_view> usedNames;
  for (uint32_t tokenIndex = 0; tokenIndex < size(); ++tokenIndex)
    if (hasKind(tokenIndex, TokenKind::Word) && (*this)[tokenIndex].size() <= 4) usedNames.insert((*this)[tokenIndex]);
  for (unsigned candidate = 0;; ++candidate)
    if (!usedNames.contains(makeShortName(candidate)) && nameIndex-- == 0) return makeShortName(candidate);
}

EditBuilder& EditBuilder::replaceBytes(uint32_t begin, uint32_t end, Text text) {
  replacements_.push_back({.begin = begin, .end = end, .text = std::move(text), .isDependent = isEditingUses});
  return *this;
}

EditBuilder& EditBuilder::replace(Span span, Text text) {
  if (!span || span.end > code_->size()) return invalidate();
  return replaceBytes(code_->getToken(span.first).begin, code_->getToken(span.getLastIndex()).end, std::move(text));
}

EditBuilder& EditBuilder::removeListItem(Span span) {
  remove(span);
  if (!isInvalid_) replacements_.back().removesComma = true;
  return *this;
}

EditBuilder& EditBuilder::removeSurroundingTokens(Span outer, Span inner) {
  if (!inner || !outer.contains(inner)) return invalidate();
  if (outer.first < inner.first) remove({outer.first, inner.first});
  if (inner.end < outer.end) remove({inner.end, outer.end});
  return *this;
}

EditBuilder& EditBuilder::insertBefore(uint32_t token, Text text) {
  if (token >= code_->size()) return invalidate();
  return replaceBytes(code_->getToken(token).begin, code_->getToken(token).begin, std::move(text));
}

EditBuilder& EditBuilder::insertAfter(uint32_t token, Text text) {
  if (token >= code_->size()) return invalidate();
  return replaceBytes(code_->getToken(token).end, code_->getToken(token).end, std::move(text));
}

EditBuilder& EditBuilder::addSharedDefinition(uint32_t token, Text text) {
  insertBefore(token, std::move(text));
  if (!isInvalid_) replacements_.back().isDependent = true;
  return *this;
}

EditBuilder& EditBuilder::addDependency(Dependency::Kind kind, Span span, std::string name) {
  dependencies_.push_back({kind, span.first, span.end, std::move(name)});
  return *this;
}

EditBuilder& EditBuilder::setKind(EditKind kind) {
  kind_ = kind;
  return *this;
}

EditBuilder& EditBuilder::invalidate() {
  isInvalid_ = true;
  return *this;
}

std::optional<Edit> EditBuilder::build() const {
  if (isInvalid_ || replacements_.empty()) return std::nullopt;
  if (replacements_.size() == 1)
    return Edit{.replacements = replacements_, .kind = kind_, .dependencies = dependencies_};
  // Add the largest replacements first, so that the replacements nested in them cannot conflict with each other.
  std::vector<const Replacement*> bySize;
  for (const Replacement& replacement : replacements_) bySize.push_back(&replacement);
  std::ranges::stable_sort(bySize, std::greater{},
                           [](const Replacement* replacement) { return replacement->end - replacement->begin; });
  Patch patch;
  for (const Replacement* replacement : bySize)
    if (!patch.conflictsWith(*replacement)) patch.add(*replacement);
  return Edit{.replacements = patch.getReplacements(), .kind = kind_, .dependencies = dependencies_};
}

void EditCollector::add(const EditBuilder& builder, uint64_t seriesId, bool isSmallDecrement) {
  auto edit = builder.build();
  if (!edit) return;
  edit->seriesId = seriesId;
  edit->isSmallDecrement = isSmallDecrement;
  edits_.push_back(std::move(*edit));
}

} // namespace clreduce
