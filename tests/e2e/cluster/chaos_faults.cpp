#include "tests/e2e/cluster/chaos_faults.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <iterator>
#include <sstream>
#include <thread>
#include <utility>

namespace {

// The verbs of the faults that last, each with the verb that ends it.
const std::map<std::string, std::string> chaos_remedies{{"cut", "mend"},
                                                        {"kill", "boot"},
                                                        {"hang-docker", "wake-docker"},
                                                        {"hang-disk", "wake-disk"},
                                                        {"hang-host", "wake-host"}};

const std::map<std::string, std::vector<std::string>> chaos_link_settings{
    {"delay", {"30", "100", "300"}},
    {"limit", {"500kbit", "2mbit", "8mbit"}},
    {"drop", {"1", "5", "20"}}};

}  // namespace

std::vector<std::string> ChaosFaults::kinds_over_ssh() {
  return {"delay", "kill driver", "cut",          "restart-docker", "hang-disk",
          "limit", "kill",        "restart-sshd", "hang-docker",    "interrupt",
          "drop",  "hang-host",   "delete spool", "kill driver"};
}

std::vector<std::string> ChaosFaults::kinds_on_kubernetes() {
  return {"kill exec", "evict", "kill driver", "cut",  "stop-api", "interrupt",
          "kill",      "delay", "hang-host",   "drop", "limit"};
}

ChaosFaults::ChaosFaults(RunVerb cluster, std::vector<std::string> hosts, unsigned seed,
                         std::vector<std::string> kinds, std::size_t first_kind)
    : cluster_(std::move(cluster)),
      hosts_(std::move(hosts)),
      random_(seed),
      round_(std::move(kinds)),
      next_(first_kind % round_.size()) {}

void ChaosFaults::inject(support::Background& driver) {
  const auto kind = round_[next_];
  if (!make(kind, driver)) return;
  ++counts_[kind];
  ++total_;
  if (++next_ < round_.size()) return;
  next_ = 0;
  std::shuffle(round_.begin(), round_.end(), random_);
}

bool ChaosFaults::make(const std::string& kind, support::Background& driver) {
  if (kind == "kill driver" || kind == "interrupt") {
    note(kind);
    driver.signal(kind == "interrupt" ? SIGINT : SIGKILL);
    wait_for(driver);
    return true;
  }
  if (kind == "kill exec") return kill_an_exec(driver);
  if (kind == "evict") return evict_a_pod();
  if (kind == "stop-api") return stop_api();
  const std::string claim = chaos_link_settings.contains(kind) ? kind : "host";
  std::shuffle(hosts_.begin(), hosts_.end(), random_);
  return std::ranges::any_of(hosts_, [&](const std::string& host) {
    return !is_claimed(host, claim) && make_on_host(kind, host, claim);
  });
}

bool ChaosFaults::is_claimed(const std::string& host, const std::string& claim) const {
  return std::ranges::any_of(
      lasting_, [&](const Lasting& fault) { return fault.host == host && fault.claim == claim; });
}

bool ChaosFaults::kill_an_exec(const support::Background& driver) {
  const auto pid = any_word(
      support::run({"pgrep", "--parent", std::to_string(driver.pid()), "--full", "kubectl.* exec "})
          .out);
  if (pid.empty()) return false;
  note("kill exec");
  return kill(std::stoi(pid), SIGKILL) == 0;
}

bool ChaosFaults::evict_a_pod() {
  if (is_claimed("", "api")) return false;
  const auto pod =
      any_word(cluster_({"kubectl", "get", "pods", "-l", "sweep/run", "--field-selector",
                         "status.phase=Running", "-o", "jsonpath={.items[*].metadata.name}"})
                   .out);
  if (pod.empty()) return false;
  run({"evict", pod});
  return true;
}

bool ChaosFaults::stop_api() {
  if (is_claimed("", "api")) return false;
  run({"stop-api"});
  lasting_.push_back({"", "api", {"start-api"}, end_of_outage()});
  return true;
}

// Some outlast the lease and the driver's patience, though not in a short run.
ChaosFaults::Clock::time_point ChaosFaults::end_of_outage() {
  const bool is_long = total_ >= static_cast<int>(round_.size()) && random_() % 5 == 0;
  return some_time_within(is_long ? 45000 : 3000);
}

std::string ChaosFaults::any_word(const std::string& text) {
  std::istringstream stream(text);
  const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
  return words.empty() ? "" : words[random_() % words.size()];
}

bool ChaosFaults::make_on_host(const std::string& kind, const std::string& host,
                               const std::string& claim) {
  if (kind == "delete spool") {
    // A process may write into a folder while it is being removed.
    const auto* text = "ls -d /tmp/sweep-* && { rm -rf /tmp/sweep-* || rm -rf /tmp/sweep-*; }; :";
    if (cluster_({"on", host, "sh", "-c", text}).out.empty()) return false;
    note(fmt::format("{} {}", kind, host));
  } else if (const auto link = chaos_link_settings.find(kind); link != chaos_link_settings.end()) {
    run({kind, host, link->second[random_() % link->second.size()]});
    lasting_.push_back({host, claim, {kind, host, "0"}, some_time_within(20000)});
  } else {
    run({kind, host});
    if (!chaos_remedies.contains(kind)) return true;
    lasting_.push_back({host, claim, {chaos_remedies.at(kind), host}, end_of_outage()});
  }
  return true;
}

void ChaosFaults::pause() {
  const auto until = some_time_within(3000);
  wait_while([&] { return Clock::now() < until; });
}

void ChaosFaults::wait_for_a_trial(support::Background& driver) {
  if (random_() % 4 == 0) return;
  wait_while([&] { return driver.running() && driver.err().find("start ") == std::string::npos; });
}

void ChaosFaults::wait_for(support::Background& driver) {
  wait_while([&] { return driver.running(); });
}

void ChaosFaults::end_all() {
  for (const auto& fault : std::exchange(lasting_, {})) run(fault.remedy);
}

void ChaosFaults::wait_while(const std::function<bool()>& condition) {
  while (condition()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::erase_if(lasting_, [&](const Lasting& fault) {
      if (Clock::now() < fault.until) return false;
      run(fault.remedy);
      return true;
    });
  }
}

void ChaosFaults::run(const std::vector<std::string>& verb) {
  note(fmt::format("{}", fmt::join(verb, " ")));
  cluster_(verb);
}

void ChaosFaults::note(const std::string& text) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  history_ += fmt::format("{:.2f} {}\n", now.count(), text);
}

ChaosFaults::Clock::time_point ChaosFaults::some_time_within(int milliseconds) {
  return Clock::now() + std::chrono::milliseconds(random_() % milliseconds);
}
