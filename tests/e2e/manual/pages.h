#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

// The README and the pages under docs/. Their conventions are in docs/testing.md.
namespace manual {

struct Block {
  std::string language;
  std::string text;
  std::string place;        // "docs/ssh.md:12"
  bool is_excused = false;  // by "<!-- not run: REASON -->"

  bool is_run() const { return language == "sh" && !is_excused; }
  // Of YAML that starts with "# NAME.yaml".
  std::optional<std::string> file_name() const;
};

struct Page {
  std::filesystem::path file;
  std::string prose;  // all but the blocks
  std::vector<Block> blocks;

  std::string name() const { return file.stem(); }
};

Page read_page(const std::filesystem::path& file);
std::vector<Page> all_pages();
std::vector<Page> pages_with(bool (*is_wanted)(const Block&));

// Each match of the pattern's one group.
std::vector<std::string> find_all(const std::string& text, const std::string& pattern);
// Copies the files of a user's project, which the pages speak of, into the folder.
void copy_project(const std::filesystem::path& folder);

std::string test_name(const testing::TestParamInfo<Page>& info);
std::ostream& operator<<(std::ostream& stream, const Page& page);

}  // namespace manual
