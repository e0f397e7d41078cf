#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;

namespace results {

// Cuts a JSON file, plain or gzipped, into values that are small enough for a parser to take whole.
// It only follows quotes and brackets. Each function may throw TraceError.
class JsonPieces {
 public:
  static constexpr std::uint64_t max_file_bytes = std::uint64_t{16} << 30;  // once unpacked
  static constexpr std::size_t max_value_bytes = std::size_t{16} << 20;
  static constexpr int max_depth = 64;
  // This many bytes after a value may be read.
  static constexpr std::size_t padding = 64;

  explicit JsonPieces(const std::filesystem::path& file);

  // Returns the next character that is not white space, or nothing at the end of the file.
  std::optional<char> peek();
  // Passes over that character if it is the expected one.
  bool take(char expected);
  // Returns the next value, which lasts until the next call, or nothing if the file ends in it.
  std::optional<std::string_view> value();

  // Returns how many unpacked bytes have been passed over.
  std::uint64_t offset() const { return dropped_ + begin_; }
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  bool read_more();
  std::optional<std::size_t> size_of_value() const;
  [[noreturn]] void fail_for_size() const;

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t dropped_ = 0;
};

// Returns the text with what profilers are known to write against JSON's rules put right: invalid
// UTF-8, control characters and stray backslashes in strings, and NaN or infinity as numbers.
std::string mend_json(std::string_view text);

}  // namespace results
