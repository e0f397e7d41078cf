#pragma once

#include <gmock/gmock.h>

#include <csignal>
#include <fstream>

#include "tests/support/program.h"
#include "tests/support/runs.h"

// Runs the program with a TMPDIR of its own, and fails where it leaves a process or a spool.
class LocalTest : public ::testing::Test {
 protected:
  void SetUp() override { create_directory(spools()); }

  void TearDown() override {
    EXPECT_TRUE(support::eventually([&] { return processes().empty(); })) << processes().front();
    EXPECT_TRUE(is_empty(spools()));
  }

  support::Background start(std::vector<std::string> arguments, support::Options options = {},
                            const std::vector<std::string>& wrapper = {}) const {
    arguments.insert(arguments.begin(), support::sweep_program());
    arguments.insert(arguments.begin(), wrapper.begin(), wrapper.end());
    options.env["TMPDIR"] = spools();
    options.env.emplace("XDG_CACHE_HOME", folder_ / "cache");
    options.cwd = folder_.path();
    return support::Background(arguments, options);
  }

  support::Outcome sweep(std::vector<std::string> arguments, support::Options options = {}) const {
    return start(std::move(arguments), std::move(options)).wait();
  }

  // The arguments that run this experiment on `nodes` local nodes, into out().
  std::vector<std::string> experiment(const std::string& yaml, int nodes = 1) const {
    return {folder_.write("experiment.yaml",
                          "cpu: true\nlocal: " + std::to_string(nodes) + "\n" + yaml + "\n"),
            "-o", "out"};
  }

  // The command lines of all that the program has started.
  std::vector<std::string> processes() const {
    const auto text_of = [](const std::filesystem::path& file) {
      std::string text;
      std::getline(std::ifstream(file), text, '\x01');
      return text;
    };
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      if (text_of(entry.path() / "environ").find("TMPDIR=" + spools().string()) !=
          std::string::npos) {
        found.push_back(text_of(entry.path() / "cmdline"));
      }
    }
    return found;
  }

  const support::TempFolder& folder() const { return folder_; }
  std::filesystem::path spools() const { return folder_ / "tmp"; }
  std::filesystem::path out() const { return folder_ / "out"; }

 private:
  support::TempFolder folder_;
};

inline std::vector<std::string> operator+(std::vector<std::string> words,
                                          const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

using Words = std::vector<std::string>;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
