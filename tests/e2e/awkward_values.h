#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace support {

// An experiment without hosts whose workers print awkward values, on one node and on two. Each
// value travels bare, in both kinds of quotes and in the environment.
class AwkwardValues {
 public:
  AwkwardValues() {
    std::vector<std::string> values{"64(x2)", "it's", "$(id)", "", "é😀"};
    const std::vector<std::string> pieces{"'",  "\"", "\\", "$HOME", "`",        " ",
                                          "\n", "\t", "*",  "!",     "#",        "~",
                                          ";",  "%s", ",",  "=",     "{{rank}}", "é"};
    std::mt19937 random(11);
    while (values.size() < 30) {
      values.emplace_back();
      for (auto length = 1 + random() % 5; length > 0; --length)
        values.back() += pieces[random() % pieces.size()];
    }
    std::string parameters = "parameters:\n  num_nodes: [1, 2]\n";
    std::string env = "env:\n";
    std::string command = "command: |\n  echo total images/sec: 1\n";
    for (std::size_t i = 0; i < values.size(); ++i) {
      parameters += fmt::format("  v{}: \"{}\"\n", i, escaped(values[i]));
      const auto placeholder = fmt::format("{{{{v{}}}}}", i);
      env += fmt::format("  V{}: '{}'\n", i, placeholder);
      command +=
          fmt::format("  printf '<%s>' {0} '{0}' \"{0}\" \"${{V{1}-unset}}\"\n", placeholder, i);
      expected_ += fmt::format("<{0}><{0}><{0}><{0}>", values[i]);
    }
    experiment_ = "cpu: true\ntelemetry: false\n" + parameters + env + command;
  }

  const std::string& experiment() const { return experiment_; }

  void expect_arrived(const std::filesystem::path& run_folder) const {
    int workers = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(run_folder)) {
      const std::string name = file.path().filename();
      if (!name.ends_with("worker-0.stdout") && !name.ends_with("worker-1.stdout")) continue;
      EXPECT_EQ(read_file(file), expected_) << file;
      ++workers;
    }
    EXPECT_EQ(workers, 3) << run_folder;
  }

 private:
  static std::string escaped(const std::string& text) {
    std::string yaml;
    for (const char c : text) {
      const bool is_special = c == '"' || c == '\\' || c == '\n' || c == '\t';
      yaml += is_special ? fmt::format("\\x{:02x}", static_cast<int>(c)) : std::string(1, c);
    }
    return yaml;
  }

  std::string experiment_;
  std::string expected_ = "total images/sec: 1\n";
};

}  // namespace support
