#include "results/profile/json_pieces.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unicode/unistr.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "results/profile/trace_reader.h"
#include "results/text.h"

namespace results {
namespace {

constexpr std::size_t piece_read_bytes = std::size_t{256} << 10;

constexpr std::array<bool, 256> character_set(std::string_view members) {
  std::array<bool, 256> set{};
  for (const char member : members) set[static_cast<unsigned char>(member)] = true;
  return set;
}
constexpr auto json_spaces = character_set(" \t\r\n");
constexpr auto json_quote_or_bracket = character_set("\"{}[]");
constexpr auto json_quote_or_backslash = character_set("\"\\");
constexpr auto json_scalar_ends = character_set(" \t\r\n,:\"{}[]");

// Each of the sets has the quote, which stands after the data and so ends the search.
const char* first_of_set(const std::array<bool, 256>& set, const char* at) {
  const bool* const has = set.data();
  while (!has[static_cast<unsigned char>(*at)]) ++at;
  return at;
}

}  // namespace

JsonPieces::JsonPieces(const std::filesystem::path& file)
    : name_(printable(file.string())), file_(gzopen(file.c_str(), "rbe"), gzclose) {
  if (!file_) fail("cannot be read: " + std::generic_category().message(errno));
  std::error_code no_size;
  if (const auto size = std::filesystem::file_size(file, no_size);
      !no_size && size > max_file_bytes)
    fail_for_size();
  gzbuffer(file_.get(), piece_read_bytes / 4);
  read_more();
  if (std::string_view(buffer_.data(), end_).starts_with("\xEF\xBB\xBF")) begin_ = 3;
}

void JsonPieces::fail(std::string_view cause) const {
  throw TraceError(fmt::format("{} {}", name_, cause));
}

void JsonPieces::fail_for_size() const {
  fail(fmt::format("is larger than {} GiB, which is the limit for a trace. Profile fewer steps.",
                   max_file_bytes >> 30));
}

bool JsonPieces::read_more() {
  const std::size_t kept = end_ - begin_;
  if (kept > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, kept);
  dropped_ += begin_;
  begin_ = 0;
  // A long value is searched anew after each read, so the reads grow with it.
  const std::size_t wanted = std::max(piece_read_bytes, std::min(kept, max_value_bytes / 4));
  buffer_.resize(std::max(buffer_.size(), kept + wanted + padding));
  const int count = gzread(file_.get(), buffer_.data() + kept, static_cast<unsigned>(wanted));
  int error = Z_OK;
  if (count <= 0) gzerror(file_.get(), &error);
  if (error == Z_ERRNO) fail("cannot be read: " + std::generic_category().message(errno));
  if (error == Z_BUF_ERROR)
    fail("is cut short: its gzip data ends too early. Copy or record it again.");
  if (error != Z_OK) fail("is damaged: its gzip data is not valid. Copy or record it again.");
  end_ = kept + static_cast<std::size_t>(count);
  std::fill_n(buffer_.data() + end_, 2, '"');
  if (dropped_ + end_ > max_file_bytes) fail_for_size();
  return count > 0;
}

std::optional<char> JsonPieces::peek() {
  const std::uint64_t start = offset();
  do {
    while (json_spaces[static_cast<unsigned char>(buffer_[begin_])]) ++begin_;
    if (begin_ < end_) return buffer_[begin_];
    if (offset() - start > max_value_bytes)
      fail(fmt::format("is not a trace: it has more than {} MiB of white space at byte {}.",
                       max_value_bytes >> 20, start));
  } while (read_more());
  return std::nullopt;
}

bool JsonPieces::take(char expected) {
  if (peek() != expected) return false;
  ++begin_;
  return true;
}

std::optional<std::size_t> JsonPieces::size_of_value() const {
  const char* const first = buffer_.data() + begin_;
  const char* const last = buffer_.data() + end_;
  if (*first != '"' && *first != '{' && *first != '[') {
    const char* const end = first_of_set(json_scalar_ends, first + 1);
    return end < last ? std::optional<std::size_t>(end - first) : std::nullopt;
  }
  int depth = 0;
  for (const char* at = first; at < last; at = first_of_set(json_quote_or_bracket, at + 1)) {
    if (*at == '"') {
      at = first_of_set(json_quote_or_backslash, at + 1);
      while (*at == '\\') at = first_of_set(json_quote_or_backslash, at + 2);
      if (at >= last) break;
    } else if (*at == '}' || *at == ']') {
      --depth;
    } else if (++depth > max_depth) {
      fail(
          fmt::format("has a value at byte {} that is nested more than {} deep, which is the "
                      "limit for a trace. Check that PyTorch wrote the file.",
                      offset(), max_depth));
    }
    if (depth == 0) return at + 1 - first;
  }
  return std::nullopt;
}

std::optional<std::string_view> JsonPieces::value() {
  if (!peek()) return std::nullopt;
  do {
    const auto size = size_of_value();
    if (size.value_or(end_ - begin_) > max_value_bytes)
      fail(
          fmt::format("has a value at byte {} that is larger than {} MiB, which is the limit for "
                      "one event. Check that PyTorch wrote the file.",
                      offset(), max_value_bytes >> 20));
    if (size) {
      begin_ += *size;
      return std::string_view(buffer_.data() + begin_ - *size, *size);
    }
  } while (read_more());
  return std::nullopt;
}

std::string mend_json(std::string_view text) {
  static const RE2 good_escape(
      R"(\\(?:["\\/bfnrt]|u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2}))"
      R"(|u(?i:[0-9a-ce-f][0-9a-f]{3}|d[0-7][0-9a-f]{2})))");
  static const RE2 no_number(R"((?i)[-+]?(?:nan|inf(?:inity)?))");
  std::string valid;
  icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())})
      .toUTF8String(valid);

  std::string mended;
  bool in_string = false;
  re2::StringPiece rest(valid);
  while (!rest.empty()) {
    const char* const at = rest.data();
    if (in_string && *at == '\\' && RE2::Consume(&rest, good_escape)) {
      mended.append(at, rest.data());
      continue;
    }
    if (!in_string && std::strchr("-+nNiI", *at) && RE2::Consume(&rest, no_number)) {
      mended += "null";
      continue;
    }
    rest.remove_prefix(1);
    if (*at == '"') in_string = !in_string;
    if (in_string && *at == '\\') mended += '\\';
    mended += in_string && static_cast<unsigned char>(*at) < ' ' ? ' ' : *at;
  }
  return mended;
}

}  // namespace results
