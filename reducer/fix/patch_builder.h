// Maps rewrites of the preprocessed source back to text changes in the user's files.
#pragma once

#include "reducer/fix/edited_file.h"
#include "reducer/fix/token_origins.h"

#include <set>
#include <span>

namespace clreduce {

/// One attempt to apply rewrites of the preprocessed test case to the user's files. If a rewrite covers only part of a
/// macro invocation's tokens, it splits the invocation, which is then first replaced by its expansion.
class PatchBuilder {
public:
  /// The strategies, ordered from the smallest patch to the most robust.
  enum class Strategy : uint8_t {
    EditArguments,  ///< Edits macro arguments, and macro bodies if the edit is valid for any argument.
    ExpandOneLevel, ///< Expands only the invocations that a rewrite splits.
    ExpandFully,    ///< Replaces each split invocation by its fully preprocessed tokens.
  };
  /// The edited files, keyed by test case part name or by absolute path.
  using Files = std::map<std::string, EditedFile>;

  /// An invocation that expands to this many tokens is not fully expanded. A higher value permits unreadably long
  /// patches, and a lower value rejects more rewrites.
  static constexpr uint32_t maxInvocationTokens = 4000;

  PatchBuilder(FrontendClient& frontend, TokenOrigins origins, const TestCase& preprocessed, Strategy strategy)
      : frontend_(frontend), input_(origins.getSource()), preprocessed_(preprocessed), origins_(std::move(origins)),
        strategy_(strategy) {}

  /// Applies `rewrites` to the files. Returns false if a rewrite cannot be mapped to the files. The caller must verify
  /// the result.
  bool applyRewrites(const std::vector<Edit>& rewrites);
  /// Returns the build conditions under which the applied rewrites are valid.
  BuildConditions findBuildConditions();
  /// Returns the changed files. If `includesSources` is true, also returns the unchanged sources.
  Files getChangedFiles(bool includesSources);

  /// Returns true if `rewrite` is valid regardless of the surrounding tokens, and so can be applied to a macro body.
  static bool isContextFree(const Edit& rewrite);
  /// Returns `input` with the contents of its files replaced by `texts`, which is keyed by file name.
  static TestCase replaceFiles(const TestCase& input, const std::map<std::string, std::string>& texts);

private:
  using Level = TokenOrigins::Level;
  using Changes = std::map<std::string, std::vector<TextChange>>;

  EditedFile& getFile(const std::string& name);
  std::string getText(const FileRange& range);
  Span getReplacedTokens(const Replacement& replacement) const;
  std::optional<FileRange> joinRanges(const FileRange& first, const FileRange& last);
  std::optional<FileRange> findRange(Span tokens, Level level);
  std::optional<FileRange> findMacroBodyRange(const Replacement& replacement);
  std::vector<uint32_t> findInvocationSplits(const Replacement& replacement, Level level) const;
  bool fitsInArgument(const Replacement& replacement);
  bool addExpansion(uint32_t token, Level level, bool expandsFully, Changes& changes);
  bool expandInvocations(const std::vector<Replacement>& replacements);
  std::string restoreSourceSpelling(const Text& text, Level level);
  bool addChange(const Replacement& replacement, Changes& changes);
  void applyChanges(Changes changes);
  std::vector<Dependency> collectDependencies(const Edit& rewrite,
                                              std::span<const Replacement> mergedReplacements) const;

  FrontendClient& frontend_;
  TestCase input_;
  const TestCase& preprocessed_;
  TokenOrigins origins_; ///< The token origins in the files after the expansions but before the rewrites.
  Strategy strategy_;
  Files files_;
  std::set<uint32_t> contextFreeOffsets_;
  std::vector<std::vector<Dependency>> dependencies_;
  /// True if the patch contains preprocessed tokens, which may come from any macro.
  bool hasPreprocessedText_ = false;
};

} // namespace clreduce
