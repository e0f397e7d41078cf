#include "remote/keeper/shell_keeper.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "remote/clock.h"
#include "remote/keyed_lines.h"
#include "remote/runtime/entry.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {
namespace {

constexpr std::chrono::seconds time_to_answer(10);
constexpr std::chrono::seconds time_to_close(120);
constexpr std::chrono::seconds time_that_ports_hold(1);
// So much of a log fits into a pipe, and so does not hold up the shell that sends it.
constexpr std::uint64_t most_with_a_poll = 64 << 10;

std::string joined_parts(std::initializer_list<const char*> parts) {
  std::string code;
  for (const auto* part : parts) code += compact_script(fmt::format("keeper/{}.sh", part));
  return code;
}

// It is compact and has no more parts than it needs, since every supervisor reads it anew.
const std::string& keeper_text(bool has_upload) {
  static const auto plain =
      joined_parts({"marks", "supervise", "stop", "hangs", "clearing", "kept", "spool", "keeper"});
  static const auto whole = joined_parts({"work", "lanes"}) + plain;
  return has_upload ? whole : plain;
}

// Returns what the driver's shell begins with. Quoting it anew for each of hundreds of hosts would
// be slow.
const std::string& session_text(bool has_upload) {
  static const auto own =
      compact_script("list_spools.sh") + joined_parts({"opening", "requests", "report"});
  static const std::array texts{own + "keeper=" + quote(keeper_text(false)),
                                own + "keeper=" + quote(keeper_text(true))};
  return texts.at(has_upload ? 1 : 0);
}

std::string close_request(bool keep_unfetched_logs) {
  return keep_unfetched_logs ? "keeper_close keep" : "keeper_close remove";
}

std::string log_name(const std::string& key, OutputStream stream) {
  return key + (stream == OutputStream::out ? "/stdout" : "/stderr");
}

std::string marks_of(const ProcessSpec& process, const ProcessScripts& scripts) {
  static const std::vector<std::string> lingering{"", "linger+group", "linger+run"};
  return lingering.at(static_cast<std::size_t>(process.leftovers)) +
         (process.follows_last_trial ? " last+1" : "") + (process.is_sampler ? " sampler" : "") +
         (process.sees_upload && !process.outlives_trial ? " upload" : "") +
         (process.lane.empty() ? "" : " lane") + (scripts.removes_itself ? " removes_itself" : "");
}

Ending ending_named(const std::string& name) {
  static const std::map<std::string, Ending> endings{
      {"exited", Ending::exited},           {"oom_killed", Ending::oom_killed},
      {"stopped", Ending::stopped},         {"expired", Ending::expired},
      {"engine_lost", Ending::engine_lost}, {"disk_full", Ending::disk_full},
      {"engine_hung", Ending::engine_hung}, {"disk_hung", Ending::disk_hung},
      {"host_hung", Ending::host_hung}};
  const auto found = endings.find(name);
  return found == endings.end() ? Ending::vanished : found->second;
}

std::int64_t whole_number(const std::string& text, int base = 10) {
  return std::strtoll(text.c_str(), nullptr, base);
}

void parse_state(std::string_view text, KeeperReport& report) {
  const auto lines = split(text, '\n');
  std::int64_t now = 0;
  for (const auto& line : lines) {
    if (line.starts_with("now+")) now = whole_number(line.substr(4));
    if (line == "ready") report.is_set_up = true;
    if (line == "clearing") report.is_clearing = true;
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
    } else if (mark[0] == "printed" && mark.size() == 3) {
      news.sizes_at_stop = {static_cast<std::uint64_t>(whole_number(mark[1])),
                            static_cast<std::uint64_t>(whole_number(mark[2]))};
    } else if (mark[0] == "gone") {
      news.gone = true;
      news.stuck = mark[1] == "stuck";
    }
  }
  // Listing a folder is not atomic: a later mark can show before an earlier one.
  for (auto& [key, process] : report.processes) {
    process.news.gone = process.news.gone && process.news.end;
  }
}

// Reads the parts that report.sh prints. Returns nothing unless they are whole.
std::optional<KeeperReport> parse_report(std::vector<std::string> parts) {
  KeeperReport report;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    auto& body = parts[i];
    const auto line_end = body.find('\n');
    const auto head = split(body.substr(0, line_end), ' ');
    if (head.empty()) break;
    body.erase(0, line_end + 1);
    if (head[0] == "state") {
      parse_state(body, report);
      return report;
    }
    if (head[0] == "ports") {
      report.ports = parse_ports(body);
      continue;
    }
    if (head.size() != 5 || std::ssize(body) != whole_number(head[4])) break;
    const auto stream = head[2] == "stdout" ? OutputStream::out : OutputStream::err;
    report.pieces.push_back(
        {{head[1], stream, static_cast<std::uint64_t>(whole_number(head[3]))}, std::move(body)});
  }
  return std::nullopt;
}

void check_success(const RequestShell::Reply& reply) {
  if (reply.succeeded) return;
  throw ConnectionError("the keeper failed: " + trimmed(reply.parts.front()).substr(0, 300));
}

}  // namespace

ShellKeeper::ShellKeeper(Connection& connection, KeeperSettings settings)
    : shell_(connection), settings_(std::move(settings)) {
  const auto& spool = settings_.spool;
  const auto engine = settings_.runtime.engine;
  const auto arguments = quote_all(
      {whole_seconds(settings_.lease), spool.owner, settings_.driver,
       remove_labelled_script(engine, "sweep.spool=" + spool.name()),
       reclaim_script(settings_.runtime, spool, settings_.any_image, Reclaim::access),
       reclaim_script(settings_.runtime, spool, settings_.any_image, Reclaim::ownership)});
  shell_.tell(session_text(settings_.has_upload));
  shell_.ask(fmt::format(
      R"(lists_ports={} was_open={} spool={}; eval "$keeper"; keeper_open "$keeper" {})",
      settings_.lists_ports ? "yes" : "", settings_.was_open ? "yes" : "", quote(spool.path),
      arguments));
  const auto opened = shell_.await_replies(time_to_answer);
  check_success(opened);
  const KeyedLines reply(opened.parts.front());
  if (reply.has("disk_hangs")) throw DiskHangs("a write to " + spool.path + " does not return");
  is_new_ = reply.has("created");
  spool_names_ = reply.all("spool");
}

void ShellKeeper::queue(const std::vector<std::string>& words) {
  queued_ += quote_all(words) + "\n";
}

void ShellKeeper::start(const ProcessSpec& process) {
  pushed_ports_.reset();
  const auto scripts = process_scripts(settings_.runtime, settings_.spool, process);
  std::vector<std::string> request{"keeper_start"};
  if (const auto kept = settings_.reuse ? kept_scripts(settings_.runtime, settings_.spool, process)
                                        : std::nullopt) {
    // A container has the secrets of the driver that created it.
    const auto shape =
        scripts.secrets.empty() ? kept->shape : digest(kept->shape + settings_.driver);
    const auto& container = kept->container;
    request = {"keeper_start_kept", process.slot,      shape,
               kept->order,         container.run,     container.terminate,
               container.remove,    container.diagnose};
  }
  request.insert(request.end(), {process.key(), scripts.run, scripts.terminate, scripts.remove,
                                 scripts.diagnose, marks_of(process, scripts), scripts.gather});
  for (const auto& point : mount_points_in_upload(settings_.spool, process)) {
    queue({"keeper_spare", point});
  }
  if (scripts.secrets.empty()) return queue(request);

  // `export` is built into the shell, so a secret reaches no command line and no file.
  queued_ += "(\n";
  for (const auto& [name, source] : scripts.secrets) {
    queue({"export", name + "=" + environment_value(source)});
  }
  queue(request);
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

void ShellKeeper::forget(const std::string& key, OutputStream stream, std::uint64_t bytes) {
  queue({"keeper_forget", log_name(key, stream), std::to_string(bytes)});
}

std::string ShellKeeper::orders_and_renewal() {
  last_renewal_ = Clock::now();
  return fmt::format("{{ true\n{}}} >/dev/null 2>&1; keeper_poll {} {}", std::exchange(queued_, ""),
                     ++polls_, keys_);
}

void ShellKeeper::poll(const KeeperQuery& query) {
  keys_ = quote_all(query.keys);
  const auto bytes = std::max(pace_.bytes() / std::max(query.logs_behind, 1), Pace::least);
  auto report = "survey " + keys_;
  for (const auto& log : query.logs) {
    report += fmt::format("; send_log {} {} {}", quote(log_name(log.key, log.stream)), log.offset,
                          query.logs_behind > 0 ? bytes : std::min(bytes, most_with_a_poll));
  }
  report += query.wants_ports ? "; send_ports; end_report" : "; end_report";
  // Only here are the keys sure to name no process that has been released.
  const auto orders = orders_and_renewal() + " && purge_missing " + keys_;
  if (query.logs_behind == 0) return shell_.ask(fmt::format("{} && {{ {}; }}", orders, report));
  shell_.tell(orders);
  shell_.ask_in_background(report);
}

// A host that has fallen silent gets no more of its lease, since the driver counts on its end.
void ShellKeeper::renew(bool only_for_orders) {
  if (queued_.empty() && (only_for_orders || last_sign_of_life() < last_renewal_)) return;
  shell_.tell(orders_and_renewal());
}

void ShellKeeper::pump() {
  shell_.pump();
  shell_.check_silence(time_to_answer);
}

std::optional<KeeperReport> ShellKeeper::take_answer() {
  auto reply = shell_.take_reply();
  if (!reply) return std::nullopt;
  check_success(*reply);
  auto report = parse_report(std::move(reply->parts));
  if (!report) throw ConnectionError("a log on the host could not be read");
  std::uint64_t count = 0;
  for (const auto& piece : report->pieces) count += piece.bytes.size();
  pace_.measure(count, reply->time);
  return report;
}

// Others write to standard error too, such as srun. What that spoils comes with the next poll.
std::optional<KeeperReport> ShellKeeper::take_push() {
  while (auto push = shell_.take_push()) {
    auto report = parse_report(std::move(push->parts));
    if (!report) continue;
    if (report->ports) {
      pushed_ports_ = report->ports;
      ports_pushed_at_ = Clock::now();
    }
    return report;
  }
  return std::nullopt;
}

std::optional<PortsListed> ShellKeeper::take_fresh_ports() {
  if (Clock::now() - ports_pushed_at_ > time_that_ports_hold) pushed_ports_.reset();
  return std::exchange(pushed_ports_, std::nullopt);
}

// The order goes out first, and a subshell outlives its shell. So the host is cleared even if the
// driver does not stay to hear of it.
bool ShellKeeper::close(bool keep_unfetched_logs) {
  // A dead link is not waited for as long as a slow engine.
  if (!is_busy()) shell_.ask("true");
  shell_.tell(fmt::format("({}); closed=$?", close_request(keep_unfetched_logs)));
  shell_.await_replies(time_to_answer);
  shell_.ask(R"([ "$closed" = 0 ])");
  return shell_.await_replies(time_to_close).succeeded;
}

PortsListed parse_ports(const std::string& text) {
  PortsListed ports;
  for (const auto& line : split(text, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 4) continue;
    const bool is_from_proc = fields[0].ends_with(':');
    const auto& address = fields[is_from_proc ? 1 : 3];
    const auto colon = address.rfind(':');
    if (colon == std::string::npos) continue;
    const auto port =
        static_cast<int>(whole_number(address.substr(colon + 1), is_from_proc ? 16 : 10));
    ports.in_use.insert(port);
    if (is_from_proc ? fields[3] == "0A" : fields[0] == "LISTEN") ports.listening.insert(port);
  }
  return ports;
}

std::string keeper_command(const std::string& spool_path, const std::string& request) {
  return fmt::format("sh {0}/keeper.sh {0} {1}", quote(spool_path), request);
}

Script empty_upload_script(const std::string& spool_path) {
  return {
      .text = fmt::format("spool={}\n{}keeper_empty_work", quote(spool_path), keeper_text(true)),
      .silence_limit = time_to_close};
}

Script close_script(const std::string& spool_path, bool keep_unfetched_logs) {
  return {.text = fmt::format("spool={}\n{}{}", quote(spool_path), keeper_text(false),
                              close_request(keep_unfetched_logs)),
          .silence_limit = time_to_close};
}

}  // namespace remote
