#pragma once
// A thin wrapper around the C++ API of SPIRV-Tools.

#include <spirv-tools/libspirv.hpp>

#include <string_view>

namespace clreduce::spirv {

/// A SPIRV-Tools instance that records its first error message and that error's position.
struct ToolsWrapper : spvtools::SpirvTools {
  static constexpr spv_target_env environment = SPV_ENV_UNIVERSAL_1_6;
  /// The highest SPIR-V version of `environment`, encoded as in a module header.
  static constexpr uint32_t maxVersion = 0x10600;

  ToolsWrapper() : SpirvTools(environment) {
    SetMessageConsumer(
        [this](spv_message_level_t level, const char*, const spv_position_t& position, const char* message) {
          if (level <= SPV_MSG_ERROR && firstError.empty()) firstError = message, errorPosition = position;
        });
  }

  std::string firstError;
  spv_position_t errorPosition{};
};

/// Returns the bytes of `binary` as words in host byte order. Ignores a trailing partial word.
inline std::vector<uint32_t> convertBytesToWords(std::string_view binary) {
  std::vector<uint32_t> words(binary.size() / sizeof(uint32_t));
  binary.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(uint32_t));
  return words;
}

} // namespace clreduce::spirv
