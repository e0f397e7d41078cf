#include "results/metrics/files/appended.h"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

namespace results {
namespace {

// A process that ended sooner has only the start of the file.
bool is_copy_of(const std::filesystem::path& path, std::string_view text) {
  std::ifstream copy(path, std::ios::binary);
  const std::istreambuf_iterator<char> end;
  const auto [in_text, in_copy] =
      std::mismatch(text.begin(), text.end(), std::istreambuf_iterator<char>(copy), end);
  return in_text != text.begin() && (in_text == text.end() || in_copy == end);
}

}  // namespace

std::vector<std::string> old_texts_of(const std::filesystem::path& path, std::string_view text,
                                      const std::vector<std::filesystem::path>& namesakes) {
  std::vector<std::filesystem::path> files{path};
  files.insert(files.end(), namesakes.begin(), namesakes.end());
  std::vector<std::string> texts;
  std::set<std::uintmax_t> sizes;  // so that hundreds of equal copies are read once
  for (const auto& file : files) {
    const std::string old = file.string().append(old_text_ending);
    std::error_code lacks_it;
    const auto size = std::filesystem::file_size(old, lacks_it);
    if (sizes.contains(size) || (file != path && !is_copy_of(file, text))) continue;
    if (lacks_it) return {};
    sizes.insert(size);
    std::ostringstream content;
    content << std::ifstream(old, std::ios::binary).rdbuf();
    texts.push_back(std::move(content).str());
  }
  return texts;
}

std::size_t size_before_trial(std::string_view text, const std::vector<std::string>& old_texts) {
  std::size_t size = text.size();
  for (const auto& old : old_texts) size = std::min(size, text.starts_with(old) ? old.size() : 0);
  if (size == 0 || size == text.size()) return 0;
  // A program that writes `rate 10` over `rate 1` has appended nothing.
  const auto is_of_number = [](unsigned char c) { return std::isdigit(c) != 0 || c == '.'; };
  const bool may_go_on = is_of_number(text[size]) || text.find('\n') >= size;
  return is_of_number(text[size - 1]) && may_go_on ? 0 : size;
}

}  // namespace results
