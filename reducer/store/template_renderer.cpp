#include "reducer/store/template_renderer.h"

#include <llvm/Support/Mustache.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace clreduce {

namespace {

llvm::json::Value convertToTemplateValue(const nlohmann::ordered_json& json) {
  if (json.is_object()) {
    llvm::json::Object object;
    for (const auto& item : json.items()) object[std::string(item.key())] = convertToTemplateValue(item.value());
    return object;
  }
  if (json.is_array()) {
    llvm::json::Array array;
    for (const auto& element : json) array.push_back(convertToTemplateValue(element));
    return array;
  }
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number()) return json.dump(); // Mustache would round a number to six digits.
  std::string text = json.is_string() ? json.get<std::string>() : "";
  if (text.empty()) return nullptr;
  const auto isInvalidInXml = [](unsigned char character) {
    return character < ' ' && character != '\n' && character != '\t';
  };
  std::ranges::replace_if(text, isInvalidInXml, ' ');
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

} // namespace

std::string renderTemplate(std::string_view templateText, const nlohmann::ordered_json& variables,
                           const std::map<std::string, std::string_view>& partials) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver stringSaver(allocator);
  llvm::mustache::MustacheContext context(allocator, stringSaver);
  llvm::mustache::Template parsedTemplate(templateText, context);
  for (const auto& [name, text] : partials) parsedTemplate.registerPartial(name, std::string(text));
  std::string rendered;
  llvm::raw_string_ostream stream(rendered);
  parsedTemplate.render(convertToTemplateValue(variables), stream);
  return rendered;
}

} // namespace clreduce
