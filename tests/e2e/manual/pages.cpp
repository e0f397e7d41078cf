#include "tests/e2e/manual/pages.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <sstream>

#include "tests/support/files.h"

namespace manual {

namespace fs = std::filesystem;

std::optional<std::string> Block::file_name() const {
  const auto names = find_all(text, R"(\A# ([\w-]+\.yaml)\n)");
  if (language != "yaml" || names.empty()) return std::nullopt;
  return names.front();
}

Page read_page(const fs::path& file) {
  Page page{.file = file};
  std::istringstream lines(support::read_file(file));
  std::optional<std::size_t> fence_indent;
  std::string previous;
  int number = 0;
  for (std::string line; std::getline(lines, line); previous = line) {
    ++number;
    const auto indent = std::min(line.find_first_not_of(' '), line.size());
    const bool is_fence = line.substr(indent).starts_with("```");
    if (is_fence && fence_indent) {
      fence_indent.reset();
    } else if (is_fence) {
      fence_indent = indent;
      page.blocks.push_back({.language = line.substr(indent + 3),
                             .place = fmt::format("{}:{}", file.string(), number),
                             .is_excused = RE2::FullMatch(previous, " *<!-- not run: .+ -->")});
    } else if (fence_indent) {
      page.blocks.back().text += line.substr(std::min(*fence_indent, indent)) + '\n';
    } else {
      page.prose += line + '\n';
    }
  }
  return page;
}

std::vector<Page> all_pages() {
  std::vector<Page> pages{read_page(support::source_folder() / "README.md")};
  for (const auto& entry : fs::directory_iterator(support::source_folder() / "docs")) {
    if (entry.path().extension() == ".md") pages.push_back(read_page(entry.path()));
  }
  std::ranges::sort(pages, {}, &Page::file);
  return pages;
}

std::vector<Page> pages_with(bool (*is_wanted)(const Block&)) {
  auto pages = all_pages();
  std::erase_if(pages,
                [&](const Page& page) { return std::ranges::none_of(page.blocks, is_wanted); });
  return pages;
}

std::vector<std::string> find_all(const std::string& text, const std::string& pattern) {
  const RE2 compiled(pattern);
  if (!compiled.ok()) throw std::invalid_argument(compiled.error());
  std::vector<std::string> found;
  re2::StringPiece rest(text);
  for (std::string match; RE2::FindAndConsume(&rest, compiled, &match);) found.push_back(match);
  return found;
}

void copy_project(const fs::path& folder) {
  const auto source = support::source_folder();
  fs::copy(source / "tests/e2e/manual/project", folder);
  for (const char* name : {"src", "benchmarks", "configs"}) create_directory(folder / name);
  fs::copy(folder / "train.py", folder / "src");
  fs::copy(folder / "train.py", folder / "benchmarks/tf_cnn_benchmarks.py");
  fs::copy(source / "configs/examples", folder / "configs/examples", fs::copy_options::recursive);
}

std::string test_name(const testing::TestParamInfo<Page>& info) {
  auto name = info.param.name();
  std::ranges::replace(name, '-', '_');
  return name;
}

std::ostream& operator<<(std::ostream& stream, const Page& page) {
  return stream << page.file.filename().string();
}

}  // namespace manual
