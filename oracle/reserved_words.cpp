#include "oracle/reserved_words.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/regex.hpp>

#include <algorithm>

namespace clreduce {
namespace {

bool isWordCharacter(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

/// Space-separated regular expressions that match the reserved words.
constexpr const char* reservedWordPatterns =
    "auto break case const continue default do else enum extern for goto if inline register restrict return signed "
    "sizeof static struct switch typedef union unsigned void volatile while true false bool _Bool _Atomic vec_step "
    "pipe NULL class namespace template typename this operator public protected using constexpr decltype nullptr new "
    "(?:static|reinterpret|const|addrspace)_cast (?:__)?(?:asm|typeof|attribute|inline|restrict|volatile)(?:__)? "
    "(?:__)?(?:kernel|global|local|constant|private|generic|read_only|write_only|read_write) "
    "define undef include ifn?def elif endif defined pragma line (?:no)?unroll OPENCL EXTENSION FP_CONTRACT ON OFF "
    "enable disable aligned packed noinline always_inline overloadable (?:reqd_)?work_group_size(?:_hint)? "
    "vec_type_hint opencl_unroll_hint ext_vector_type "
    "(?:convert_|as_|atomic_)?(?:u?char|u?short|u?int|u?long|half|float|double)(?:[2348]|16)?(?:_sat)?(?:_rt.)? "
    "(?:size|ptrdiff|u?intptr|sampler|event|queue|ndrange|clk_event|reserve_id|image[123]d\\w*)_t ndrange_[123]D "
    "[xyzw]{1,4} [sS][0-9a-fA-F]+ hi lo odd even (?:CLK|CL|FLT|DBL|HALF|FP)_[A-Z\\d_]+ "
    "cl_(?:khr|ext|amd|nv|intel)_\\w+ "
    "[US]?(?:CHAR|SHRT|INT|LONG)_(?:MIN|MAX|BIT) M_(?:E|LOG\\w+|LN\\w+|(?:\\d_)?(?:SQRT)?PI\\w*|SQRT\\w+|E_F) "
    "MAXFLOAT HUGE_VALF? INFINITY NAN __builtin_\\w+ memory_(?:order|scope)\\w* "
    "get_(?:work_dim|(?:enqueued_|max_)?(?:global|local|group|sub_group|num)_(?:(?:linear_|local_)?id|size|offset|"
    "(?:sub_)?groups)|image_\\w+|pipe_\\w+|default_queue|fence) "
    "(?:native_|half_)?(?:a?(?:sin|cos|tan)(?:h|pi)?|exp(?:2|10|m1)?|log(?:2|10|1p|b)?|pow[rn]?|r?sqrt|recip|divide) "
    "atan2(?:pi)? cbrt ceil copysign erfc? fabs fdim floor fma f?max(?:mag)? f?min(?:mag)? fmod fract frexp hypot "
    "ilogb "
    "ldexp [lt]gamma(?:_r)? mad modf nan nextafter remainder remquo rint rootn round sincos trunc abs(?:_diff)? "
    "(?:add|sub|mad)_sat r?hadd clamp c[lt]z (?:mad|mul)(?:_hi|24) rotate upsample popcount degrees radians mix "
    "(?:smooth)?step sign(?:bit)? cross dot (?:fast_)?(?:distance|length|normalize) any all (?:bit)?select shuffle2? "
    "is(?:(?:not)?equal|(?:greater|less)(?:equal)?|lessgreater|finite|inf|nan|normal|(?:un)?ordered) "
    "v(?:load|store)(?:a?_half)?(?:[2348]|16)?(?:_rt.)? barrier (?:read_|write_)?mem_fence prefetch printf "
    "async_work_group(?:_strided)?_copy wait_group_events (?:read|write)_image(?:f|h|u?i) enqueue_kernel "
    "(?:(?:reserve|commit)_)?(?:read|write)_pipe to_(?:global|local|private) "
    "(?:work|sub)_group_(?:barrier|all|any|broadcast|(?:reduce|scan_(?:in|ex)clusive)_(?:add|min|max)) "
    "atom(?:ic)?_(?:(?:fetch_)?(?:add|sub|min|max|and|x?or)|inc|dec|(?:cmp)?xchg|init|load|store|exchange|"
    "compare_exchange_(?:weak|strong)|flag\\w*|work_item_fence)(?:_explicit)?";

} // namespace

bool isOpenClReservedWord(std::string_view word) {
  static const boost::regex reservedWord(boost::replace_all_copy(std::string(reservedWordPatterns), " ", "|"));
  return boost::regex_match(word.begin(), word.end(), reservedWord);
}

std::string_view consumeWordOrCharacter(std::string_view& text) {
  const auto wordLength = static_cast<size_t>(std::ranges::find_if_not(text, isWordCharacter) - text.begin());
  const std::string_view token = text.substr(0, std::max<size_t>(wordLength, 1));
  text.remove_prefix(token.size());
  return token;
}

std::set<std::string, std::less<>> collectSourceWords(std::string_view source) {
  std::set<std::string, std::less<>> words;
  while (!source.empty()) {
    if (source.starts_with("//") || source.starts_with("/*"))
      source.remove_prefix(std::min(source.find(source[1] == '/' ? "\n" : "*/", 2), source.size()));
    else if (const std::string_view token = consumeWordOrCharacter(source);
             isWordCharacter(token.front()) && !words.contains(token))
      words.emplace(token);
  }
  return words;
}

} // namespace clreduce
