#include "remote/sagemaker/job_script.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "remote/embedded.h"
#include "remote/runtime/entry.h"
#include "remote/script.h"
#include "remote/shell.h"

namespace remote {
namespace {

constexpr const char* choose_job_shell = "s=/bin/bash; [ -x $s ] || s=sh; ";

std::string note_of_job_process(const JobProcess& process) { return "ready-" + process.spec.name; }

std::string job_process_function(std::size_t index, const JobProcess& process, bool has_peers) {
  auto text = fmt::format("sweep_process_{}() {{\n", index);
  for (const auto& word : assignments(process.spec.env)) text += "export " + quote(word) + "\n";
  text += entry_calls(process.spec);
  if (process.relays) text += "keep_open_mpi_choices\n";
  if (has_peers) text += "default_network\n";
  if (has_peers && process.relays) text += "default_open_mpi_interface \"$sweep_interface\"\n";
  return text + "begin_command " + quote(process.spec.command) + "\n}\n";
}

// Returns the function start_processes.
std::string job_host_cases(const JobScript& job) {
  std::set<std::size_t> awaited;
  for (const auto& process : job.processes)
    awaited.insert(process.after.begin(), process.after.end());
  std::vector<std::string> cases(job.hosts);
  for (std::size_t i = 0; i < job.processes.size(); ++i) {
    const auto& process = job.processes[i];
    std::vector<std::string> words{"launch", process.spec.name, fmt::format("sweep_process_{}", i),
                                   std::to_string(awaited.contains(i) ? process.port : 0)};
    for (const auto other : process.after)
      words.push_back(note_of_job_process(job.processes[other]));
    auto& text = cases.at(process.host);
    text += quote_all(words) + "\n";
    text += process.is_main
                ? "sweep_own_ends=$sweep_own_ends\\ " + quote("done-" + process.spec.name) + "\n"
                : "sweep_has_services=1\n";
  }
  std::string text = "start_processes() {\ncase $sweep_host in\n";
  for (std::size_t host = 0; host < job.hosts; ++host)
    text += fmt::format("{})\n{};;\n", training_host_name(host), cases[host]);
  return text + "esac\n}\n";
}

// Whether the hosts need peers.py: not at all, to end by themselves, or "surely".
std::string need_of_job_peers(const JobScript& job) {
  bool has_services = false;
  for (const auto& process : job.processes) {
    const auto is_elsewhere = [&](std::size_t i) { return job.processes[i].host != process.host; };
    if (process.relays || std::ranges::any_of(process.after, is_elsewhere)) return "surely";
    has_services = has_services || !process.is_main;
  }
  return has_services && job.hosts > 1 ? "if possible" : "";
}

// As `printf %b` reads it. A request's limits count characters, and allow no newline.
std::string escaped_for_printf(unsigned char byte) {
  if (byte == '\n') return "\\n";
  if (byte == '\\') return "\\\\";
  if (byte < ' ' || byte > '~') return fmt::format("\\0{:03o}", byte);
  return {static_cast<char>(byte)};
}

}  // namespace

std::string training_host_name(std::size_t index) { return fmt::format("algo-{}", index + 1); }

std::string JobScript::text() const {
  std::vector<std::string> names;
  std::vector<std::string> ends;
  std::vector<std::string> relays;
  names.reserve(hosts);
  for (std::size_t host = 0; host < hosts; ++host) names.push_back(training_host_name(host));
  for (const auto& process : processes) {
    if (process.is_main) ends.push_back("done-" + process.spec.name);
    if (process.relays) relays.push_back(process.spec.name);
  }
  // The user's commands come first, where a reader of the request sees them.
  std::string script;
  for (std::size_t i = 0; i < processes.size(); ++i)
    script += job_process_function(i, processes[i], hosts > 1);
  script += job_host_cases(*this);

  const auto set = [&](const char* name, std::string_view value) {
    script += fmt::format("sweep_{}={}\n", name, quote(std::string(value)));
  };
  const auto peers = need_of_job_peers(*this);
  set("hosts", fmt::to_string(fmt::join(names, " ")));
  set("all_ends", fmt::to_string(fmt::join(ends, " ")));
  set("relays", fmt::to_string(fmt::join(relays, " ")));
  set("trial_dir", training_trial_folder);
  set("work", training_upload_folder);
  set("upload", upload_archive);
  set("needs_peers", peers);
  if (!peers.empty()) set("peers_program", embedded_files().at("sagemaker/peers.py"));
  if (hosts > 1) script += compact_script("network/defaults.sh");
  if (!relays.empty()) script += compact_script("network/open_mpi.sh");
  return script + compact_script("runtime/entry.sh") + compact_script("sagemaker/job.sh") +
         "run_job\n";
}

std::vector<std::string> entrypoint_for_arguments() {
  return {"sh", "-c",
          std::string(choose_job_shell) + R"(f=$(mktemp) && printf %b "$@" >"$f" && exec $s "$f")",
          "sweep"};
}

std::vector<std::string> entrypoint_for_file(const std::string& path) {
  return {"sh", "-c", std::string(choose_job_shell) + R"(exec $s "$1")", "sweep", path};
}

std::optional<std::vector<std::string>> script_as_arguments(const std::string& script) {
  constexpr std::size_t most_arguments = 100;
  constexpr std::size_t longest = 256;
  constexpr std::size_t shortest = 160;  // of one that ends early, at the end of a line
  std::vector<std::string> arguments(1);
  std::size_t line_end = 0;
  for (const unsigned char byte : script) {
    const auto piece = escaped_for_printf(byte);
    if (arguments.back().size() + piece.size() > longest) {
      if (arguments.size() == most_arguments) return std::nullopt;
      const auto cut = line_end >= shortest ? line_end : arguments.back().size();
      auto rest = arguments.back().substr(cut);
      arguments.back().resize(cut);
      arguments.push_back(std::move(rest));
      line_end = 0;
    }
    arguments.back() += piece;
    if (byte == '\n') line_end = arguments.back().size();
  }
  return arguments;
}

}  // namespace remote
