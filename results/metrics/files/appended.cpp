#include "results/metrics/files/appended.h"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <iterator>

namespace results {
namespace {

std::size_t noted_old_size(const std::filesystem::path& path) {
  std::size_t size = 0;
  std::ifstream(path.string().append(old_size_ending)) >> size;
  return size;
}

// A process that ended sooner has only the start of the file.
bool is_copy_of(const std::filesystem::path& path, std::string_view text) {
  std::ifstream copy(path, std::ios::binary);
  const std::istreambuf_iterator<char> end;
  const auto [in_text, in_copy] =
      std::mismatch(text.begin(), text.end(), std::istreambuf_iterator<char>(copy), end);
  return in_text != text.begin() && (in_text == text.end() || in_copy == end);
}

}  // namespace

std::size_t size_before_trial(const std::filesystem::path& path, std::string_view text,
                              const std::vector<std::filesystem::path>& namesakes) {
  std::size_t size = noted_old_size(path);
  for (const auto& other : namesakes) {
    if (size == 0) break;
    const std::size_t earlier = noted_old_size(other);
    if (earlier < size && is_copy_of(other, text)) size = earlier;
  }
  if (size == 0 || size >= text.size()) return 0;
  // A program that writes `rate 10` over `rate 1` has appended nothing.
  const auto is_of_number = [](unsigned char c) { return std::isdigit(c) != 0 || c == '.'; };
  const bool may_go_on = is_of_number(text[size]) || text.find('\n') >= size;
  return is_of_number(text[size - 1]) && may_go_on ? 0 : size;
}

std::filesystem::path copy_before_trial(const std::filesystem::path& path, std::string_view text,
                                        const std::vector<std::filesystem::path>& namesakes) {
  const auto has_old_text = [](const std::filesystem::path& file) {
    return std::ifstream(file.string().append(old_text_ending)).is_open();
  };
  const auto began_without = [&](const std::filesystem::path& other) {
    return !has_old_text(other) && is_copy_of(other, text);
  };
  if (!has_old_text(path) || std::ranges::any_of(namesakes, began_without)) return {};
  return path.string().append(old_text_ending);
}

}  // namespace results
