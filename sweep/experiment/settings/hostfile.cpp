#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "sweep/cli/suggest.h"
#include "sweep/errors.h"
#include "sweep/experiment/host_list.h"
#include "sweep/experiment/settings/servers.h"
#include "sweep/experiment/text_file.h"

namespace sweep {
namespace {

// Above this, the number in `host:N` is surely meant as a port.
constexpr int most_slots_after_colon = 256;

// What a line says about each of its hosts.
struct HostfileOptions {
  std::optional<int> slots;
  std::optional<int> max_slots;
  std::optional<int> port;
  std::string user;
  std::string address;
  std::optional<std::vector<int>> gpus;
};

std::vector<int> hostfile_gpus(const std::string& list) {
  std::vector<int> gpus;
  if (list == "none") return gpus;
  std::istringstream items(list + ",");
  for (std::string item; std::getline(items, item, ',');) {
    const int gpu = Yaml::plain(item).integer(0, max_gpus_per_node - 1);
    if (std::ranges::count(gpus, gpu) > 0) {
      throw UsageError(fmt::format("GPU {} is listed twice; keep one", gpu));
    }
    gpus.push_back(gpu);
  }
  return gpus;
}

void read_hostfile_option(const std::string& word, HostfileOptions& options) {
  const auto equals = word.find('=');
  const std::string key = with_underscores(word.substr(0, equals));
  const Yaml value = Yaml::plain(word.substr(equals + 1));
  if (key == "slots" || key == "slot" || key == "cpu" || key == "count") {
    options.slots = value.integer(1, max_gpus_per_node);
  } else if (key == "max_slots") {
    options.max_slots = value.integer(1, max_gpus_per_node);
  } else if (key == "port") {
    options.port = value.integer(1, 65535);
  } else if (key == "user" || key == "username") {
    options.user = parse_server(value.text() + "@host").user;
  } else if (key == "address" || key == "ifhn") {
    options.address = checked_address(value.text());
  } else if (key == "gpus") {
    options.gpus = hostfile_gpus(value.text());
  } else {
    throw UsageError(fmt::format(
        "unknown option {}{}", in_quotes(key),
        suggest_choice(key, {"slots", "max_slots", "port", "user", "address", "gpus"})));
  }
}

// `host:8` has eight slots, unless the line says how many: then 8 is the port.
Server hostfile_server(std::string host, const HostfileOptions& options) {
  static const RE2 port_and_slots(R"(((?:[^:]*|[^:]*\[.*\]):\d+):(\d+))");
  std::optional<int> slots = options.slots;
  std::string with_port;
  if (std::string count; !slots && RE2::FullMatch(host, port_and_slots, &with_port, &count)) {
    slots = Yaml::plain(count).integer(1, max_gpus_per_node);
    host = with_port;
  }
  Server server = parse_server(host);
  if (!slots && server.port) {
    if (*server.port > most_slots_after_colon) {
      throw UsageError(fmt::format(
          "in a hostfile, host:N gives a number of slots; for an SSH port write `{} port={}`",
          server.host, *server.port));
    }
    slots.swap(server.port);
  }
  server.slots = slots ? slots : options.max_slots;
  if (options.port) server.port = options.port;
  if (!options.user.empty()) server.user = options.user;
  server.address = options.address;
  server.gpus = options.gpus;
  return server;
}

std::vector<Server> hostfile_line(std::string line) {
  static const RE2 spaced_sign(R"(\s*=\s*)");
  static const RE2 no_break_space("\xC2\xA0", RE2::Latin1);
  RE2::GlobalReplace(&line, no_break_space, " ");
  RE2::GlobalReplace(&line, spaced_sign, "=");
  HostfileOptions options;
  std::string hosts;
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    if (word.find('=') != std::string::npos) {
      read_hostfile_option(word, options);
    } else if (!hosts.empty() && word.find_first_not_of("0123456789") == std::string::npos) {
      read_hostfile_option("slots=" + word, options);
    } else {
      hosts += word + ' ';
    }
  }
  std::vector<Server> servers;
  for (auto& host : expand_hosts(hosts)) {
    if (host.find_first_not_of("0123456789") == std::string::npos) {
      throw UsageError(fmt::format("{} is no host; write `host slots=N`", in_quotes(host)));
    }
    servers.push_back(hostfile_server(std::move(host), options));
  }
  if (servers.empty() && line.find('=') != std::string::npos)
    throw UsageError("the line names no host; write `host slots=N`");
  if (servers.size() > 1 && !options.address.empty())
    throw UsageError("several hosts cannot share an address; give each its own line");
  return servers;
}

}  // namespace

std::vector<Server> parse_hostfile(std::string_view bytes, const std::string& source) {
  std::vector<Server> servers;
  std::map<std::string, std::size_t> positions;
  std::size_t mentions = 0;
  std::istringstream lines(decode_text(bytes, source));
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    try {
      line.resize(std::min(line.find('#'), line.size()));
      if (line.empty()) continue;
      for (auto& server : hostfile_line(line)) {
        if (++mentions > max_hosts)
          throw UsageError(fmt::format("that makes more than {} hosts", max_hosts));
        const auto [position, is_new] = positions.emplace(destination_text(server), servers.size());
        if (is_new) {
          servers.push_back(std::move(server));
          continue;
        }
        // Batch systems repeat a host once per slot.
        Server& first = servers[position->second];
        first.slots =
            std::min(first.slots.value_or(1) + server.slots.value_or(1), max_gpus_per_node);
        if (server.gpus && first.gpus != server.gpus) {
          throw UsageError(
              fmt::format("{} is already listed with other GPUs; give them all on "
                          "its first line",
                          first.host));
        }
        if (first.address.empty()) first.address = server.address;
        if (!server.address.empty() && server.address != first.address) {
          throw UsageError(
              fmt::format("{} already has the address {}; keep one", first.host, first.address));
        }
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}:{}: {}", source, number, error.what()));
    }
  }
  if (servers.empty())
    throw UsageError(source + ": the hostfile names no host; write one to a line");
  return servers;
}

}  // namespace sweep
