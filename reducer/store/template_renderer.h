// Renders Mustache templates with LLVM's implementation.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <string>
#include <string_view>

namespace clreduce {

/// Returns the Mustache template `templateText` rendered with `variables` and with `partials`, which are templates by
/// name. `{{name}}` inserts a value escaped for HTML, and `{{&name}}` inserts it unescaped. Inserted text is not
/// scanned for tags. In a value, invalid UTF-8 becomes U+FFFD, and a control character other than a tab or a newline
/// becomes a space. An empty string is false in a section.
std::string renderTemplate(std::string_view templateText, const nlohmann::ordered_json& variables,
                           const std::map<std::string, std::string_view>& partials = {});

} // namespace clreduce
