#pragma once
// Parser and printer for Oclgrind's .sim format, which describes a kernel launch. clreduce extends argument headers
// with `image=W:H:D` and `format=ORDER:TYPE` for images, and `shared=ID:OFFSET` for arguments that point into one
// buffer.

#include "common/launch.h"
#include "common/string_utils.h"

#include <optional>

namespace clreduce {

/// A .sim file whose arguments are still text, because parsing them requires the kernel's signature.
struct SimFile {
  std::string program, kernel;
  Geometry geometry;
  std::vector<std::string> arguments; ///< The header and values of each argument.

  /// Returns the parsed form of the file contents `text`. Throws a usage error if `text` is malformed.
  static SimFile parse(std::string text);
};

/// Returns the NDRange that `words` specify: three global sizes, three local sizes and an optional `offset=X:Y:Z`.
Geometry parseGeometry(const std::vector<std::string>& words);
/// Throws a usage error if `geometry` cannot be launched. The local size must divide the global size, unless
/// `allowsNonUniformGroups` is true.
void validateGeometry(const Geometry& geometry, bool allowsNonUniformGroups = false);
/// Returns the argument that `text`, a header followed by values, specifies. `defaultType` applies if the header has no
/// type. The result has no bytes if `text` has neither values nor an initializer.
Argument parseArgument(std::string_view text, std::optional<Scalar> defaultType = {});

/// Returns true if a `fill` or `range` initializer can express the values of `argument`.
bool isFillOrRange(const Argument& argument);

/// Returns the sizes and the offset of `geometry` on one line, in the syntax of `parseGeometry`.
std::string formatSimGeometry(const Geometry& geometry);
/// Returns the shortest single-line form of `argument`. If `isDumped` is true, the header tells Oclgrind to print the
/// argument after the launch.
std::string formatSimArgument(const Argument& argument, bool isDumped = false);
/// Returns a complete .sim file for `launch`, with `program` as the path of the source file.
std::string formatSimFile(const Launch& launch, const std::string& program);

} // namespace clreduce
