#include "reducer/report/private_data.h"

#include "common/build_options.h"
#include "common/shell_words.h"
#include "common/sim.h"
#include "oracle/command_line.h"
#include "oracle/includes.h"
#include "oracle/reserved_words.h"
#include "passes/frontend/integer_literal.h"
#include "passes/frontend/language.h"
#include "passes/passes.h"
#include "passes/spirv/formats.h"
#include "reducer/report/privacy.h"
#include "reducer/report/redactor.h"

#include <boost/regex.hpp>
#include <fmt/format.h>

#include <bit>

namespace clreduce {
namespace {

/// Integers below this value are listed only as table elements. A lower value would list the one-digit integers that
/// remain in nearly every reduced kernel, and a higher value would miss private constants.
constexpr uint64_t minListedInteger = 10;
/// The minimum table length. A lower value would list pairs of numbers, and a higher value would miss short tables.
constexpr size_t minTableSize = 3;

bool isZeroOrOne(const std::string& literal) {
  const auto integer = parseIntegerLiteral(literal);
  const double value = integer ? static_cast<double>(*integer) : std::abs(std::strtod(literal.c_str(), nullptr));
  return value == 0 || value == 1;
}

/// Returns true if `value` is at most 256 or within 1 of a power of two, as compiler limits typically are.
bool isTypicalLimit(uint64_t value) {
  return value <= 256 || std::has_single_bit(value - 1) || std::has_single_bit(value) || (value & (value + 1)) == 0;
}

/// Returns true if the literals `elements` are user data. Passes also generate lists, but only of zeros and ones.
bool isDataTable(const std::vector<std::string>& elements) {
  return elements.size() >= minTableSize && std::ranges::count_if(elements, std::not_fn(isZeroOrOne)) >= 2;
}

/// Returns true if the identifier at index `token` is spelled like a name that OpenCL C or Clang reserves.
bool isReservedSpelling(const TokenStream& tokens, uint32_t token) {
  static const boost::regex swizzlePattern("[xyzw]{1,4}|[rgba]{1,4}|[sS][[:xdigit:]]+|hi|lo|odd|even");
  static const boost::regex extensionPattern(
      R"(__(?:FILE|LINE|COUNTER|VA_ARGS|VA_OPT|OPENCL\w*|func|extension|alignof|real|imag)__|__(?:has|opencl|c11|sync|atomic|spirv)_\w+)"
      "|(?:__)?(?:address_space|alias|annotate|const|convergent|endian|may_alias|noduplicate|noreturn|nosvm|optnone|"
      R"(pure|section|unused|used|vector_size|visibility|weak|aligned|packed|intel_reqd_sub_group_size|amdgpu_\w+)(?:__)?)"
      "|clang|GCC|STDC|loop|once|pack|push|pop|unroll_count|vectorize(?:_width)?");
  const std::string word(tokens[token]);
  if (boost::regex_match(word, swizzlePattern)) return tokens.hasSpelling(token - 1, {".", "->"});
  return isOpenClReservedWord(word) || boost::regex_match(word, extensionPattern);
}

/// Returns the identifiers in `tokens` that the `names` pass would rename: user-declared and undeclared identifiers.
/// Returns `std::nullopt` if Clang crashes or times out.
std::optional<std::set<std::string, std::less<>>>
findDeclaredNames(const FrontendClient& sharedFrontend, const TokenStream& tokens, const ValidationResult& validation) {
  // Neither `--keep` nor a `// clreduce: keep` comment may hide a name from the pass.
  std::string text = tokens.getTestCase().getText();
  for (const auto& [begin, end] : tokens.findComments()) text.replace(begin, end - begin, end - begin, ' ');
  // Concurrent tasks share `sharedFrontend`, including its protected names.
  FrontendClient frontend = sharedFrontend;
  frontend.protectedNames.clear();
  const TestCase withoutComments = tokens.getTestCase().replaceText(text);
  const auto edits = frontend.runPass(withoutComments, validation, findPassIndex("names"));
  if (!edits) return std::nullopt;
  std::set<std::string, std::less<>> names;
  for (const Edit& edit : *edits)
    for (const Replacement& replacement : edit.replacements)
      names.insert(text.substr(replacement.begin, replacement.end - replacement.begin));
  return names;
}

/// Returns the concatenated contents of the scripts and headers that the `--command` value `command` names.
std::string readCommandFiles(const std::string& command) {
  constexpr uintmax_t maxFileSize = 4 << 20;
  std::string text;
  for (const fs::path& path : findReferencedFiles(command))
    if (std::error_code error; fs::file_size(path, error) <= maxFileSize)
      if (const std::string content = readFileOrEmpty(path); !content.contains('\0')) text += content + "\n";
  return text;
}

/// Returns the identifiers and numbers in `text`. Comment syntax is not skipped, because in a script or a log `//` and
/// `/*` are parts of paths and globs.
std::set<std::string, std::less<>> splitIntoWords(std::string text) {
  std::ranges::replace(text, '/', ' ');
  return collectSourceWords(text);
}

} // namespace

PrivateDataCollector::PrivateDataCollector(const Settings& settings, const Input& input,
                                           const std::vector<SourceFile>& includedFiles)
    : settings_(settings), input_(input), hasExternalCode_(!includedFiles.empty()) {
  const TestCase& testCase = input.testCase;
  for (const SourceFile& file : includedFiles) externalWords_.merge(collectSourceWords(file.text));
  const std::string commandFiles = readCommandFiles(settings.command);
  externalWords_.merge(splitIntoWords(commandFiles));
  for (const std::string& option : testCase.getOptions())
    if (option.starts_with("-D")) inputWords_.merge(collectSourceWords(convertOptionToDefine(option)));
  if (!testCase.getLanguage().isSourceCode) {
    inputWords_.merge(splitIntoWords(joinStrings(spirv::collectUserStrings(testCase.getMainSource()))));
    return;
  }
  for (const TestCase::Part& part : testCase.getParts())
    inputWords_.merge(collectSourceWords(testCase.getContent(part)));
  for (const auto& [path, text] : clreduce::findIncludedFiles({testCase.getMainSource()}, testCase.getOptions(), "."))
    inputWords_.merge(collectSourceWords(text));
  static const boost::regex forcedInclude(R"(-(?:include|imacros)\b)");
  if (boost::regex_search(settings.command, forcedInclude) && !commandFiles.empty()) {
    inputWords_.merge(collectSourceWords(commandFiles));
    hasExternalCode_ = true;
  }
  for (const std::string& word : inputWords_)
    if (const auto value = parseIntegerLiteral(word)) inputValues_.insert(*value);
}

void PrivateDataCollector::addEntry(std::string_view kind, std::string_view text) {
  std::string entry = fmt::format("{}{}{}", kind, text.empty() ? "" : " ", text);
  if (uniqueEntries_.insert(entry).second) entries_.push_back(std::move(entry));
}

void PrivateDataCollector::addNumber(const std::string& literal) {
  const auto value = parseIntegerLiteral(literal);
  // A typical limit that is absent from the input was produced by the search. Any other number may result from constant
  // folding of the user's numbers.
  const bool isCompilerLimit =
      value && input_.testCase.getLanguage().isSourceCode && !inputValues_.contains(*value) && isTypicalLimit(*value);
  const bool isPrivate = value ? *value >= minListedInteger && !isCompilerLimit : !isZeroOrOne(literal);
  if (isPrivate) addEntry("number", literal);
}

void PrivateDataCollector::addTestCase(const FrontendClient& frontend, const TestCase& testCase,
                                       const ValidationResult& validation) {
  if (!testCase.getLanguage().isSourceCode) return addModule(testCase.getMainSource());
  const TokenStream tokens(testCase);
  const auto declaredNames = findDeclaredNames(frontend, tokens, validation);
  addTokens(tokens, declaredNames ? &*declaredNames : nullptr);
  static const boost::regex keepMarker(R"(//\s*clreduce: (?:keep|end)\s*)");
  std::vector<std::string> comments;
  for (const auto& [begin, end] : tokens.findComments())
    if (std::string comment = testCase.getText().substr(begin, end - begin); !boost::regex_match(comment, keepMarker))
      comments.push_back(std::move(comment));
  if (!comments.empty()) addEntry("comments", joinStrings(comments));
  for (const SourceFile& header : testCase.getHeaders()) addEntry("file name", header.name);
  // The header may be in a directory that only the `--command` line names.
  for (const Span directive : tokens.findDirectives())
    if (tokens[directive.first + 1] == "include" && testCase.getHeaders().empty()) hasExternalCode_ = true;
}

void PrivateDataCollector::addTokens(const TokenStream& tokens, const WordSet* declaredNames) {
  static const boost::regex shortName(R"([a-z]\d*|_+)");
  // The strings that passes substitute for the user's: `"a"`, a format with only conversions, or an asm constraint.
  static const boost::regex canonicalString(
      R"re("(?:a|(?:%[-+ #0]*\d?(?:\.\d)?(?:v\d\d?)?[hl]*[a-zA-Z%]|\\n|[ ,:])*|[=+&]*[rm]|memory)")re");
  uint32_t unparsedEnd = 0; // The pass `names` skips pragmas, includes and attributes.
  for (uint32_t token = 0; token < tokens.size(); ++token) {
    const std::string word(tokens[token]);
    if (word == "#" && tokens.hasSpelling(token + 1, {"pragma", "include"}))
      unparsedEnd = tokens.getLineSpan(token).end;
    if (word == "__attribute__") unparsedEnd = std::max(unparsedEnd, tokens.findDelimiter(token + 2, {}));
    if (tokens.hasKind(token, TokenKind::Number)) addNumber(word);
    if (tokens.hasKind(token, TokenKind::String) && !boost::regex_match(word, canonicalString))
      addEntry("string", word);
    if (!tokens.hasKind(token, TokenKind::Word)) continue;
    if (boost::regex_match(word, shortName) && (word.size() == 1 || !inputWords_.contains(word))) continue;
    const bool isClassifiedBySpelling = declaredNames == nullptr || token < unparsedEnd || word.starts_with("__");
    if ((declaredNames != nullptr && declaredNames->contains(word)) ||
        (isClassifiedBySpelling && !isReservedSpelling(tokens, token)))
      addEntry("name", word);
  }
  addTables(tokens);
}

void PrivateDataCollector::addTables(const TokenStream& tokens) {
  for (uint32_t token = 0; token < tokens.size(); ++token) {
    // A parenthesis after an identifier starts an argument list, and a parenthesis after a cast starts a vector
    // literal.
    if (tokens[token] != "{" && (tokens[token] != "(" || tokens[token - 1] != ")")) continue;
    std::vector<std::string> elements;
    for (const Span item : tokens.splitAtCommas(tokens.getBracketSpan(token)))
      if (item &&
          (tokens.hasKind(item.getLastIndex(), TokenKind::Number) || tokens[item.getLastIndex()].ends_with('\'')) &&
          tokens.findDelimiter(item.first, {";"}) >= item.end)
        elements.push_back((tokens[item.getLastIndex() - 1] == "-" ? "-" : "") +
                           std::string(tokens[item.getLastIndex()]));
    if (isDataTable(elements)) addEntry("table", "{" + joinStrings(elements, ", ") + "}");
  }
}

void PrivateDataCollector::addModule(const std::string& source) {
  static const boost::regex instructionPattern(R"(^ *(?:(%\d+) = )?Op(\w+) ?((?:"(?:\\.|[^"\\])*"|[^\n"])*))");
  static const boost::regex quotedNamePattern(R"re("([A-Za-z]\w*)")re");
  // The list of user strings omits names that are spelled like OpenCL C built-ins. The loop below adds them, because
  // the symbol of a real built-in is mangled or has a prefix.
  for (const std::string& text : spirv::collectUserStrings(source))
    if (text.size() > 1) addEntry("string", text);
  const std::string assembly = spirv::disassembleModule(source);
  std::map<std::string, std::string> constants; // The constants are keyed by result ID.
  for (boost::sregex_iterator match(assembly.begin(), assembly.end(), instructionPattern), end; match != end; ++match) {
    const std::string opcode = match->str(2);
    const std::string operandText = match->str(3);
    std::vector<std::string> operands = splitString(operandText, " ");
    if (boost::smatch nameMatch; opcode == "EntryPoint" || opcode == "Name" || opcode == "MemberName") {
      if (boost::regex_search(operandText, nameMatch, quotedNamePattern) && nameMatch.length(1) > 1 &&
          nameMatch.str(1) != "printf")
        addEntry("string", nameMatch.str(1));
    } else if ((opcode == "Constant" || opcode == "SpecConstant") && operands.size() == 2) {
      constants[match->str(1)] = operands.back();
      addNumber(operands.back().substr(operands.back().starts_with('-') ? 1 : 0));
    } else if (opcode.ends_with("ConstantComposite")) {
      std::erase_if(operands, [&](const std::string& id) { return !constants.contains(id); });
      for (std::string& operand : operands) operand = constants[operand];
      if (isDataTable(operands)) addEntry("table", "{" + joinStrings(operands, ", ") + "}");
    } else if (opcode == "Switch" || opcode == "ExecutionMode") {
      for (const std::string& operand : operands)
        if (parseIntegerLiteral(operand)) addNumber(operand);
    }
  }
}

void PrivateDataCollector::addOptions(const std::vector<std::string>& options) {
  static const boost::regex standardOptionPattern(
      R"(-cl-.*|-[wSEcvx]|-O\w*|-[Wm].*|-[fg][\w+-]*|-f(?:fp|denormal)-.*|-std=.*|-target|-Xclang|-no\w+|-emit-llvm)"
      R"(|-create-library|-enable-link-options|-spir-std=.*|-I[./]*|(?:-[\w-]*[=,]?|@)?/(?:path|usr/.*)|-i(?:system|quote|nclude))");
  static const boost::regex takesStandardOperand("-x|-target|-mllvm|-Xclang");
  for (size_t index = 0; index < options.size(); ++index) {
    const std::string option = unquoteWord(options[index]);
    if (option.starts_with("-D") || option.starts_with("-U")) {
      std::string definition = convertOptionToDefine(options[index]);
      if (option.ends_with("/path")) definition = "#define " + option.substr(2, option.find('=') - 2);
      for (const std::string& word : collectSourceWords(definition)) {
        inputWords_.insert(word);
        if (const auto value = parseIntegerLiteral(word)) inputValues_.insert(*value);
      }
      addTokens(TokenStream(TestCase(definition, {})), nullptr);
    } else if (!boost::regex_match(option, standardOptionPattern) &&
               (index == 0 || !boost::regex_match(options[index - 1], takesStandardOperand))) {
      addEntry("option", option);
    }
  }
}

void PrivateDataCollector::addLaunch(const Launch& launch) {
  // When `fix` reduces a patched source, the launch is stored in the test case's settings instead of `input_.launch`.
  const bool isUserProvided = input_.launch || !input_.testCase.getSettings("launch").empty();
  if (isUserProvided || settings_.run.global || settings_.run.local)
    for (const Range& range : {launch.geometry.global, launch.geometry.local, launch.geometry.offset})
      for (const uint64_t size : range)
        if (size >= minListedInteger) addEntry("launch size", std::to_string(size));
  if (!isUserProvided && settings_.run.arguments.empty()) return;
  for (size_t index = 0; index < launch.arguments.size(); ++index) {
    constexpr size_t maxShownBytes = 64;
    const Parameter& parameter = launch.kernel.parameters[index];
    Argument argument = launch.arguments[index];
    const bool isZero = argument.bytes.find_first_not_of('\0') == std::string::npos;
    if (isZero && argument.size >= minListedInteger * parameter.size)
      addEntry("size of the argument", fmt::format("{} ({} bytes)", parameter.name, argument.size));
    if (isZero) continue;
    const bool isTruncated = argument.bytes.size() > maxShownBytes;
    if (isTruncated) argument.bytes.resize(argument.size = maxShownBytes);
    const std::string text = formatSimArgument(argument);
    addEntry("data for the argument", fmt::format("{} ({}{})", parameter.name, joinStrings(splitString(text, " \n")),
                                                  isTruncated ? " ..." : ""));
  }
}

void PrivateDataCollector::addCommand(const std::string& commandLine) {
  static const boost::regex definitionPattern(
      R"re((?<![\w-])-[DU] ?(?:\\.|[^\s"'\\;&|]|(?<==)"[^"]*"|(?<==)'[^']*')+)re");
  addEntry("command line, without its directories");
  for (const std::string& option : std::vector<std::string>(
           boost::sregex_token_iterator(commandLine.begin(), commandLine.end(), definitionPattern), {}))
    addOptions(splitOptionsLeniently(option.substr(0, option.find("\"$"))));
  static const boost::regex assignmentPattern(R"(([A-Za-z_]\w*)=[^$]+)");
  static const boost::regex fileNamePattern(R"(([\w-]+)\.[A-Za-z]\w*)");
  // The outer words come first, because the value of a variable may contain spaces.
  std::vector<std::string> words;
  for (const std::string& quotedWord : splitOptionsLeniently(commandLine)) words.push_back(unquoteWord(quotedWord));
  for (std::string& word : splitNestedShellWords(commandLine))
    if (!std::ranges::any_of(words, [&](const std::string& outer) { return outer.starts_with(word + " "); }))
      words.push_back(std::move(word));
  for (const std::string& word : words) {
    boost::smatch match;
    if (boost::regex_match(word, match, assignmentPattern) && !isDriverVariable(match.str(1)))
      addEntry("value of the variable", word);
    else if (!word.starts_with('-') && boost::regex_match(word, match, fileNamePattern) &&
             isCompoundIdentifier(match.str(1)))
      addEntry("file name", word);
  }
  for (const std::string& word : splitIntoWords(commandLine))
    if (inputWords_.contains(word) && isCompoundIdentifier(word) && !isOpenClReservedWord(word)) addEntry("name", word);
}

void PrivateDataCollector::addDump(const SourceFile& dump) {
  addCompilerOutput(dump.text);
  if (hasExternalCode_) addEntry("code of included files in", dump.name);
}

void PrivateDataCollector::addCompilerOutput(const std::string& output) {
  constexpr uint64_t minLoggedInteger = 10'000; // A smaller integer is most likely a line number or a count.
  constexpr size_t minVariableLength = 4;
  if (externalWords_.empty()) return;
  for (const std::string& word : splitIntoWords(output)) {
    if (!externalWords_.contains(word) || !inputWords_.contains(word) || isOpenClReservedWord(word)) continue;
    if (const auto value = parseIntegerLiteral(word)) {
      if (*value >= minLoggedInteger && !isTypicalLimit(*value)) addEntry("number", word);
    } else if (isCompoundIdentifier(word) || output.contains("'" + word + "'") || output.contains("@" + word)) {
      addEntry("name", word);
    }
  }
  for (const std::string& word : externalWords_)
    if (const char* value = std::getenv(word.c_str());
        value != nullptr && std::strlen(value) >= minVariableLength && output.contains(value))
      addEntry("value of the variable", word + "=" + value);
}

} // namespace clreduce
