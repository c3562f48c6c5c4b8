#include "common/shared_buffers.h"

#include <algorithm>

namespace clreduce {
namespace {

/// Returns true if `left` and `right` may alias under C's effective-type rule: a character type aliases everything, and
/// signedness does not matter.
bool areScalarsCompatible(Scalar left, Scalar right) {
  const bool areIntegers = left < Scalar::Float && right < Scalar::Float;
  return left == right || getScalarSize(left) == 1 || getScalarSize(right) == 1 ||
         (areIntegers && getScalarSize(left) == getScalarSize(right));
}

bool arePointeesCompatible(const Parameter& left, const Parameter& right) {
  const auto hasCompatibleField = [&](const Parameter::Field& field) {
    return std::ranges::any_of(
        right.fields, [&](const Parameter::Field& other) { return areScalarsCompatible(field.type, other.type); });
  };
  const bool hasUnion = left.fields.empty() || right.fields.empty();
  return hasUnion || std::ranges::any_of(left.fields, hasCompatibleField);
}

} // namespace

std::map<uint32_t, std::string> assembleSharedBuffers(const std::vector<Argument>& arguments) {
  std::map<uint32_t, std::string> buffers;
  for (const Argument& argument : arguments) {
    if (argument.sharedBufferId == 0) continue;
    std::string& buffer = buffers[argument.sharedBufferId];
    buffer.resize(std::max<size_t>(buffer.size(), argument.sharedOffset + argument.bytes.size()));
    buffer.replace(argument.sharedOffset, argument.bytes.size(), argument.bytes);
  }
  return buffers;
}

void normalizeSharedBuffers(Launch& launch) {
  const std::vector<Parameter>& parameters = launch.kernel.parameters;
  std::map<uint32_t, std::vector<size_t>> aliasIndices;
  for (size_t index = 0; index < launch.arguments.size(); ++index) {
    Argument& argument = launch.arguments[index];
    if (argument.sharedBufferId == 0) continue;
    const Parameter& parameter = parameters[index];
    std::vector<size_t>& aliases = aliasIndices[argument.sharedBufferId];
    const auto isCompatible = [&](size_t other) { return arePointeesCompatible(parameter, parameters[other]); };
    if (parameter.kind == Parameter::Kind::Buffer && !parameter.forbidsAliasing &&
        std::ranges::all_of(aliases, isCompatible))
      aliases.push_back(index);
    else
      argument.detachFromSharedBuffer();
  }
  for (const auto& [id, aliases] : aliasIndices)
    if (aliases.size() == 1) launch.arguments[aliases.front()].detachFromSharedBuffer();
  const auto buffers = assembleSharedBuffers(launch.arguments);
  for (Argument& argument : launch.arguments)
    if (argument.sharedBufferId != 0)
      argument.bytes = buffers.at(argument.sharedBufferId).substr(argument.sharedOffset, argument.bytes.size());
}

} // namespace clreduce
