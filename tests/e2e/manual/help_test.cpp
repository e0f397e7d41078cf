// What the program says of itself: --help, the man page, and completion in real shells.
#include "sweep/cli/help.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "sweep/commands/commands.h"
#include "tests/e2e/manual/pages.h"
#include "tests/support/program.h"

namespace manual {
namespace {

std::string printed_by(std::vector<std::string> words) {
  words.insert(words.begin(), support::sweep_program());
  const auto outcome = support::run(words);
  EXPECT_EQ(outcome.status, 0) << outcome;
  return outcome.out;
}

void expect_short_with_example(const std::string& help, std::size_t most_lines,
                               const sweep::Command& command) {
  const auto lines = find_all(help, "(.*)\n");
  EXPECT_LE(lines.size(), most_lines);
  for (const auto& line : lines) EXPECT_LE(line.size(), 100) << line;
  EXPECT_THAT(help, testing::EndsWith("\nexample:\n  " + command.example + "\n"));
}

TEST(Help, FitsTwoScreensAndEndsWithAnExample) {
  const auto commands = sweep::all_commands();
  const auto overview = printed_by({"--help"});
  expect_short_with_example(overview, 72, commands.front());
  for (const auto& command : commands) {
    SCOPED_TRACE(command.name);
    const auto help = printed_by({command.name, "--help"});
    expect_short_with_example(help, 60, command);
    EXPECT_EQ(printed_by({"help", command.name}), help);
    EXPECT_THAT(overview, testing::HasSubstr(command.summary));
  }
}

TEST(Help, GivesExamplesThatTheirCommandsAccept) {
  const auto commands = sweep::all_commands();
  for (const auto& command : commands) {
    SCOPED_TRACE(command.example);
    auto words =
        find_all(support::run({"sh", "-fc", "printf '%s\\n' " + command.example}).out, "(.*)\n");
    const int skipped = &command == &commands.front() ? 1 : 2;
    ASSERT_GT(words.size(), skipped);
    EXPECT_EQ(words[skipped - 1], skipped == 1 ? "sweep" : command.name);
    EXPECT_NO_THROW(parse_arguments(command, {words.begin() + skipped, words.end()}));
  }
}

TEST(Version, IsThatOfTheNewestCompatibilityFixtures) {
  const auto version = find_all(printed_by({"--version"}), R"(^sweep (\d+\.\d+\.\d+)\n$)");
  ASSERT_EQ(version.size(), 1);
  EXPECT_TRUE(exists(support::source_folder() / "tests/compatibility" / version[0] / "runs"));
}

TEST(ManPage, RendersWithoutWarningsAndHasEveryFlagAndExample) {
  const support::TempFolder folder;
  const auto page = support::run({"man", "--warnings=w", "--local-file",
                                  folder.write("sweep.1", printed_by({"--generate", "man"}))},
                                 {.env = {{"MANWIDTH", "200"}, {"LC_ALL", "C.UTF-8"}}});
  EXPECT_EQ(page.status, 0);
  EXPECT_EQ(page.err, "");
  for (const auto& command : sweep::all_commands()) {
    EXPECT_THAT(page.out, testing::HasSubstr(command.name + " " + command.synopsis));
    EXPECT_THAT(page.out, testing::HasSubstr(command.example));
    for (const auto& flag : command.flags) {
      EXPECT_THAT(page.out, testing::HasSubstr(flag_usage(flag)));
      EXPECT_THAT(page.out, testing::HasSubstr(flag.help));
    }
  }
}

struct Shell {
  std::string name;
  std::string command;
  std::string set_up;
};

std::ostream& operator<<(std::ostream& stream, const Shell& shell) { return stream << shell.name; }

class Completion : public testing::TestWithParam<Shell> {
 protected:
  // Types `sweep TYPED`, Tab and Enter at the shell's prompt, and compares what sweep then gets.
  static void expect(const std::vector<std::pair<std::string, std::string>>& typed_and_completed) {
    const support::TempFolder folder;
    for (const char* file : {"resnet.yaml", "resnet.txt", "my grid.yml", "old/journal", "old.txt"})
      folder.write(file, "");
    folder.write("functions/_sweep", printed_by({"--generate", GetParam().name}));
    std::string keys = GetParam().set_up + "\nsweep() { echo \"$*\" >>received; }\n";
    std::string wanted;
    for (const auto& [typed, completed] : typed_and_completed) {
      keys += "sweep " + typed + "\t\n";
      wanted += completed + "\n";
    }
    folder.write("keys", keys + "exit\n");
    const auto outcome = support::run(
        {"sh", "-c", "script --quiet --command \"$0\" /dev/null <keys", GetParam().command},
        {.env = {{"HOME", folder.path()}, {"TERM", "dumb"}, {"SHELL", "/bin/sh"}},
         .cwd = folder.path()});
    EXPECT_EQ(support::read_file(folder / "received"), wanted) << outcome;
  }
};

TEST_P(Completion, FinishesCommandsFlagsAndValues) {
  expect({{"rep", "report"},
          {"resn", "resnet.yaml"},
          {"my", "my grid.yml"},
          {"--vers", "--version"},
          {"--generate z", "--generate zsh"},
          {"--num_no", "--num-nodes"},
          {"resnet.yaml --no-tele", "resnet.yaml --no-telemetry"},
          {"plan --cpu resn", "plan --cpu resnet.yaml"},
          {"plan --launcher torch", "plan --launcher torchrun"},
          {"plan --launcher=torch", "plan --launcher=torchrun"},
          {"plan --launcher each resn", "plan --launcher each resnet.yaml"},
          {"plan --name resn", "plan --name resn"},
          {"plan --hostfile old.t", "plan --hostfile old.txt"},
          {"extract --metrics mega", "extract --metrics megatron"},
          {"extract --metrics resn", "extract --metrics resnet.yaml"},
          {"report old -f tens", "report old -f tensorboard"},
          {"report old --laun", "report old --laun"},
          {"logs --fol", "logs --follow"},
          {"status old/jou", "status old/jou"},
          {"presets sche", "presets schema"}});
}

TEST_P(Completion, KnowsEveryCommand) {
  std::vector<std::pair<std::string, std::string>> cases;
  for (const auto& command : sweep::all_commands()) {
    cases.emplace_back(command.name.substr(0, command.name.size() - 1), command.name);
    cases.emplace_back(command.name + " --hel", command.name + " --help");
  }
  expect(cases);
}

INSTANTIATE_TEST_SUITE_P(
    In, Completion,
    testing::Values(Shell{"bash", "bash --norc -i", ". functions/_sweep"},
                    Shell{"zsh", "zsh -f -i",
                          "fpath=($PWD/functions $fpath); autoload compinit; compinit -uD"}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace manual
