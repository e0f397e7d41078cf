#pragma once

#include <gmock/gmock.h>
#include <sys/file.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <memory>

#include "tests/support/files.h"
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
    if (yaml.find("port}}") != std::string::npos || yaml.find("endpoints}}") != std::string::npos)
      take_the_ports();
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
  // Sweeps that start together choose the same ports, so the tests that listen take turns.
  void take_the_ports() const {
    if (ports_lock_) return;
    ports_lock_.reset(
        std::fopen((support::source_folder() / "tests/CMakeLists.txt").c_str(), "re"));
    ASSERT_TRUE(ports_lock_ && flock(fileno(ports_lock_.get()), LOCK_EX) == 0);
  }

  support::TempFolder folder_;
  mutable std::unique_ptr<std::FILE, int (*)(std::FILE*)> ports_lock_{nullptr, &std::fclose};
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
