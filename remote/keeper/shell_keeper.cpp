#include "remote/keeper/shell_keeper.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <utility>

#include "remote/shell.h"
#include "remote/text.h"

namespace remote {
namespace {

constexpr std::string_view keeper_path = "keeper/keeper.sh";

std::string log_name(const std::string& key, Stream stream) {
  return key + (stream == Stream::out ? "/stdout" : "/stderr");
}

Ending ending_named(const std::string& name) {
  static const std::map<std::string, Ending> endings{
      {"exited", Ending::exited},           {"oom_killed", Ending::oom_killed},
      {"stopped", Ending::stopped},         {"expired", Ending::expired},
      {"engine_lost", Ending::engine_lost}, {"disk_full", Ending::disk_full}};
  const auto found = endings.find(name);
  return found == endings.end() ? Ending::vanished : found->second;
}

std::int64_t whole_number(const std::string& text, int base = 10) {
  return std::strtoll(text.c_str(), nullptr, base);
}

KeeperReport parse_report(const std::string& text) {
  const auto lines = split(text, '\n');
  KeeperReport report;
  std::int64_t now = 0;
  for (const auto& line : lines) {
    if (line.starts_with("now+")) now = whole_number(line.substr(4));
    if (line == "ready") report.is_set_up = true;
  }
  const auto age = [&](const std::string& time) {
    return std::max(0.0, static_cast<double>(now - whole_number(time)) / 100);
  };

  for (const auto& line : lines) {
    const auto slash = line.rfind('/');
    if (slash == std::string::npos) continue;
    const auto mark = split(line.substr(slash + 1), '+');
    if (mark.size() < 2) continue;
    auto& [news, log_sizes] = report.processes[line.substr(0, slash)];
    news.key = line.substr(0, slash);
    if (mark[0] == "stdout" || mark[0] == "stderr") {
      log_sizes.at(mark[0] == "stdout" ? 0 : 1) = whole_number(mark[1]);
    } else if (mark[0] == "started") {
      news.started_seconds_ago = age(mark[1]);
    } else if (mark[0] == "ended" && mark.size() == 4) {
      news.end = {ending_named(mark[1]), static_cast<int>(whole_number(mark[2])), age(mark[3])};
    } else if (mark[0] == "gone") {
      news.gone = true;
      news.stuck = mark[1] == "stuck";
    }
  }
  // Listing a folder is not atomic: a later mark can show before an earlier one.
  for (auto& [key, process] : report.processes) {
    process.news.gone = process.news.gone && process.news.end;
  }
  return report;
}

}  // namespace

ShellKeeper::ShellKeeper(Connection& connection, KeeperSettings settings)
    : session_(connection), settings_(std::move(settings)) {
  const auto& spool = settings_.spool;
  const auto engine = settings_.runtime.engine;
  const auto arguments =
      quote_all({fmt::format("{:.0f}", std::ceil(settings_.lease.count())), spool.owner,
                 settings_.driver, remove_labelled_script(engine, "sweep.spool=" + spool.name()),
                 reclaim_script(engine, spool, settings_.any_image)});
  is_new_ = session_
                .ask(fmt::format(R"(spool={} keeper={}; eval "$keeper"; keeper_open "$keeper" {})",
                                 quote(spool.path), quote(embedded_script(keeper_path)), arguments))
                .starts_with("created");
}

void ShellKeeper::queue(const std::vector<std::string>& words) {
  queued_ += quote_all(words) + "\n";
}

void ShellKeeper::start(const ProcessSpec& process) {
  const auto scripts = process_scripts(settings_.runtime, settings_.spool, process);
  static const std::vector<std::string> lingering{"", "group", "run"};
  // `export` is built into the shell, so a secret reaches no command line and no file.
  queued_ += "(\n";
  for (const auto& [name, source] : scripts.secrets) {
    const char* value = std::getenv(source.c_str());
    queue({"export", name + "=" + (value == nullptr ? "" : value)});
  }
  queue({"keeper_start", process.key(), scripts.run, scripts.terminate, scripts.remove,
         scripts.diagnose, lingering.at(static_cast<std::size_t>(process.leftovers))});
  queued_ += ")\n";
}

void ShellKeeper::stop(const std::string& key) { queue({"keeper_stop", "stopped", key}); }

void ShellKeeper::stop_all_but(const std::vector<std::string>& groups) {
  queued_ += "keeper_stop_all stopped ";
  queue(groups);
}

void ShellKeeper::deliver(const std::string& group, const std::string& text) {
  queue({"keeper_deliver", group, text});
}

void ShellKeeper::release(const std::string& group) { queue({"keeper_release", group}); }

void ShellKeeper::forget(const std::string& key, Stream stream, std::uint64_t bytes) {
  queue({"keeper_forget", log_name(key, stream), std::to_string(bytes)});
}

KeeperReport ShellKeeper::poll(const std::vector<std::string>& keys) {
  const auto before = fmt::format("{{ true\n{}}} >/dev/null 2>&1", std::exchange(queued_, ""));
  return parse_report(
      session_.ask(fmt::format("{}; keeper_poll {} {}", before, random_hex(8), quote_all(keys))));
}

std::string ShellKeeper::read(const std::string& key, Stream stream, std::uint64_t offset,
                              std::uint64_t count) {
  auto bytes = session_.ask(
      fmt::format("keeper_read {} {} {}", quote(log_name(key, stream)), offset, count));
  if (bytes.size() != count) throw ConnectionError("a log on the host could not be read");
  return bytes;
}

PortsListed ShellKeeper::list_ports() {
  constexpr std::string_view listen_state = "0A";
  PortsListed ports;
  for (const auto& line : split(session_.ask("keeper_ports"), '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 4 || fields[1].find(':') == std::string::npos) continue;
    const auto port = static_cast<int>(whole_number(fields[1].substr(fields[1].find(':') + 1), 16));
    ports.in_use.insert(port);
    if (fields[3] == listen_state) ports.listening.insert(port);
  }
  return ports;
}

Script close_script(const std::string& spool_path, bool keep_unfetched_logs) {
  return {.text = embedded_script(keeper_path, {{"spool", spool_path}}) + "keeper_close " +
                  (keep_unfetched_logs ? "keep" : "remove"),
          .silence_limit = std::chrono::seconds(120)};
}

}  // namespace remote
