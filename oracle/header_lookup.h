#pragma once
// The result of one header search by the preprocessor, used to decide whether two builds read the same headers.

#include <cstdint>
#include <optional>
#include <string>

namespace clreduce {

/// One `#include` or `__has_include` that the preprocessor evaluated. Two builds of one source with the same macros
/// read the same text if each lookup finds the same contents.
struct HeaderLookup {
  std::string name; ///< The header name after macro expansion, without its quotes or angle brackets.
  bool isAngled = false;
  /// The index of the lookup that found the including file, or -1 if the main source is the includer.
  int includerIndex = -1;
  std::string digest{}; ///< The digest of the header; empty if no file was found.

  // The following members are not saved with a workaround.
  std::string path{};
  /// The offset of the `#` in the including file. Unset for `__has_include`.
  std::optional<uint32_t> directiveOffset{};
  bool isEntered = false; ///< False if an include guard or `#pragma once` skipped the file.

  template <class Archive> void serialize(Archive& archive) {
    archive(name, isAngled, includerIndex, digest, path, directiveOffset, isEntered);
  }
};

} // namespace clreduce
