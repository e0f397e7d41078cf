#include "remote/sagemaker/job_log.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <utility>

#include "remote/text.h"

namespace remote {
namespace {

// Takes `before` and then a number from the start of the text. Returns 0 if they are not there.
std::uint64_t take_log_number(std::string_view& text, std::string_view before) {
  if (!text.starts_with(before)) return 0;
  std::uint64_t number = 0;
  const auto* end =
      std::from_chars(text.data() + before.size(), text.data() + text.size(), number).ptr;
  if (number > 0) text.remove_prefix(end - text.data());
  return number;
}

// SageMaker writes a control character as # and three octal digits.
std::string with_control_characters(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_code = text[i] == '#' && i + 3 < text.size() && text[i + 1] == '0' &&
                         text[i + 2] >= '0' && text[i + 2] <= '3' && text[i + 3] >= '0' &&
                         text[i + 3] <= '7';
    bytes += is_code ? static_cast<char>((text[i + 2] - '0') * 8 + text[i + 3] - '0') : text[i];
    if (is_code) i += 3;
  }
  return bytes;
}

}  // namespace

JobLog::JobLog(std::vector<JobProcess> processes, std::size_t hosts)
    : processes_(std::move(processes)), states_(processes_.size()), hosts_(hosts) {
  for (std::size_t i = 0; i < processes_.size(); ++i) by_name_[processes_[i].spec.name] = i;
}

std::optional<std::size_t> JobLog::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

bool JobLog::add(const LogEvent& event) {
  // A stream is called JOB/algo-N-EPOCH.
  std::string_view stream = event.stream;
  stream.remove_prefix(stream.find('/') + 1);
  const auto number = take_log_number(stream, "algo-");
  if (number == 0 || number > hosts_.size() || stream.find('/') != std::string_view::npos)
    return false;
  auto& host = hosts_[number - 1];
  if (host.first_time == 0) host.first_time = event.time;

  std::string_view text = event.message;
  if (text.ends_with('\n')) text.remove_suffix(1);
  const auto count = take_log_number(text, "sweep ");
  if (count == 0 || !text.starts_with(' ')) {
    if (!host.foreign.insert(event.id).second) return false;
    if (host.count == 0) host.last_time = std::max(host.last_time, event.time);
    auto line = with_control_characters(event.message);
    if (!line.ends_with('\n')) line += '\n';
    take_foreign(number - 1, OutputStream::out, line);
    return true;
  }
  if (host.stream.empty()) host.stream = event.stream;
  if (host.stream != event.stream) return !std::exchange(has_restarted_, true);
  if (count <= host.count || host.early.contains(count)) return false;
  host.early[count] = {.time = event.time, .message = std::string(text.substr(1))};
  while (const auto next = host.early.extract(host.count + 1)) {
    ++host.count;
    host.last_time = next.mapped().time;
    take_line(number - 1, next.mapped());
  }
  return true;
}

void JobLog::take_line(std::size_t host, const LogEvent& event) {
  const std::string_view text = event.message;
  if (text.starts_with("@ ")) return take_fate(hosts_[host], split(text, ' '), event.time);
  const auto space = std::min(text.find(' '), text.size());
  const auto process = by_name_.find(text.substr(0, space));
  const auto tag = text.substr(space, 5);
  const bool is_out = tag == " out|" || tag == " out+";
  if (process == by_name_.end() || !(is_out || tag == " err|" || tag == " err+"))
    return take_foreign(host, OutputStream::err, event.message + "\n");
  auto& unread = states_[process->second].unread.at(is_out ? 0 : 1);
  unread += with_control_characters(text.substr(std::min(space + 6, text.size())));
  if (tag.ends_with('|')) unread += '\n';
}

void JobLog::take_fate(HostLog& host, const std::vector<std::string>& words, std::int64_t time) {
  if (words.size() < 3) return;
  // A line is stamped when it is shipped, so durations come from the host's uptime.
  const double uptime = std::strtod(words[1].c_str(), nullptr);
  if (!host.booted) host.booted = static_cast<double>(time) / 1000 - uptime;
  const auto& what = words[2];
  host.is_linked |= what == "linked";
  host.has_ended |= what == "end";
  const auto index = words.size() > 3 ? find(words[3]) : std::nullopt;
  if (!index) return;
  auto& state = states_[*index];
  if (what == "start") state.started = *host.booted + uptime;
  if (words.size() < 5) return;
  if (what == "sizes" && words.size() > 5) {
    state.sizes_at_stop = {std::strtoull(words[4].c_str(), nullptr, 10),
                           std::strtoull(words[5].c_str(), nullptr, 10)};
  }
  if (what != "exited" && what != "stopped") return;
  state.how = what == "exited" ? Ending::exited : Ending::stopped;
  state.status = static_cast<int>(std::strtol(words[4].c_str(), nullptr, 10));
  state.ended = *host.booted + uptime;
}

void JobLog::take_foreign(std::size_t host, OutputStream stream, const std::string& text) {
  std::optional<std::size_t> chosen;
  for (std::size_t i = 0; i < processes_.size(); ++i) {
    if (processes_[i].host != host) continue;
    if (!chosen || (processes_[i].is_main && !processes_[*chosen].is_main)) chosen = i;
  }
  if (chosen) states_[*chosen].unread.at(static_cast<std::size_t>(stream)) += text;
}

std::int64_t JobLog::read_from(bool thorough) const {
  // A silent host must not make each reading fetch all that the others have printed since.
  constexpr std::int64_t most_overlap = 60'000;
  constexpr std::int64_t least_overlap = 2'000;
  std::int64_t newest = 0;
  auto oldest = std::numeric_limits<std::int64_t>::max();
  for (const auto& host : hosts_) {
    newest = std::max(newest, host.last_time);
    if (!host.has_ended) oldest = std::min(oldest, host.last_time);
    thorough = thorough || !host.early.empty();
  }
  oldest = std::min(oldest, newest);
  if (!thorough) oldest = std::max(oldest, newest - most_overlap);
  return std::max<std::int64_t>(0, oldest - least_overlap);
}

bool JobLog::accept_foreign_lines() {
  const auto is_foreign = [](const HostLog& host) {
    return host.stream.empty() && !host.foreign.empty();
  };
  if (!std::ranges::all_of(hosts_, is_foreign)) return false;
  for (std::size_t i = 0; i < processes_.size(); ++i) {
    const auto& host = hosts_[processes_[i].host];
    states_[i].started = static_cast<double>(host.first_time) / 1000;
    states_[i].ended = static_cast<double>(host.last_time) / 1000;
    states_[i].how = processes_[i].is_main ? Ending::exited : Ending::stopped;
  }
  return true;
}

bool JobLog::has_failure() const {
  return std::ranges::any_of(states_, [](const Process& state) {
    return state.how == Ending::exited && state.status != 0;
  });
}

bool JobLog::has_work_succeeded() const {
  for (std::size_t i = 0; i < processes_.size(); ++i) {
    if (processes_[i].is_main && (states_[i].how != Ending::exited || states_[i].status != 0))
      return false;
  }
  return true;
}

bool JobLog::ends_by_itself() const {
  if (has_failure() || is_complete()) return true;
  return has_work_succeeded() &&
         (hosts_.size() == 1 || std::ranges::all_of(hosts_, &HostLog::is_linked) ||
          std::ranges::all_of(processes_, &JobProcess::is_main));
}

bool JobLog::is_complete() const { return std::ranges::all_of(hosts_, &HostLog::has_ended); }

std::optional<double> JobLog::first_time() const {
  std::optional<double> first;
  for (const auto& host : hosts_) {
    const double time = static_cast<double>(host.first_time) / 1000;
    if (host.first_time != 0) first = std::min(first.value_or(time), time);
  }
  return first;
}

}  // namespace remote
