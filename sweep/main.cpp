#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "sweep/cli/suggest.h"
#include "sweep/commands/commands.h"
#include "sweep/errors.h"
#include "sweep/session/console.h"
#include "sweep/session/event_queue.h"

namespace sweep {
namespace {

std::string overview(const std::vector<Command>& commands) {
  std::string text =
      help_text(commands.front()) + "\ncommands (sweep COMMAND --help; run is the default):\n";
  for (const auto& command : commands)
    text += fmt::format("  {:<9}{}\n", command.name, command.summary);
  return text;
}

// Takes the command's name off the words. Flags or a file in its place mean `run`.
const Command& take_command(const std::vector<Command>& commands, std::vector<std::string>& words) {
  const auto first = words.front();
  if (const auto found = std::ranges::find(commands, first, &Command::name);
      found != commands.end()) {
    words.erase(words.begin());
    return *found;
  }
  if (first.find_first_of("./-") != std::string::npos || std::filesystem::exists(first)) {
    return commands.front();
  }
  std::vector<std::string_view> names;
  names.reserve(commands.size());
  for (const auto& command : commands) names.emplace_back(command.name);
  throw UsageError("no command or file is called " + in_quotes(first) +
                   suggest_choice(first, names));
}

int dispatch(std::vector<std::string> words) {
  const auto commands = all_commands();
  if (words.empty()) {
    std::cerr << overview(commands);
    return 2;
  }
  if (words.front() == "--help" || words.front() == "-h" || words.front() == "help") {
    std::cout << overview(commands);
    return 0;
  }
  if (words.front() == "--version") {
    std::cout << "sweep " SWEEP_VERSION "\n";
    return 0;
  }
  const auto& command = take_command(commands, words);
  const auto arguments = parse_arguments(command, words);
  if (!arguments.has("help")) return command.run(arguments);
  std::cout << help_text(command);
  return 0;
}

// Each host takes a few descriptors, and the usual soft limit is 1024.
void allow_many_hosts() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 16384));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace
}  // namespace sweep

int main(int argc, char** argv) {
  try {
    sweep::catch_signals();
    sweep::allow_many_hosts();
    return sweep::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    sweep::Console().error(error.what());
    return 2;
  }
}
