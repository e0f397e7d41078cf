#include "sweep/backends/shell/standing_hosts.h"

#include <fmt/format.h>

#include <algorithm>

#include "remote/shell.h"
#include "sweep/backends/shell/images.h"
#include "sweep/backends/shell/links.h"
#include "sweep/backends/shell/preflight.h"
#include "sweep/cli/errors.h"
#include "sweep/driver/schedule.h"
#include "sweep/experiment/host_list.h"
#include "sweep/plan/render.h"

namespace sweep {
namespace {

class StandingHosts : public BackendRun, Allocator {
 public:
  StandingHosts(BackendCall call, std::unique_ptr<Connector> connector, bool tolerates_broken_hosts)
      : call_(std::move(call)),
        cluster_(call_.experiment, std::move(connector)),
        tolerates_broken_hosts_(tolerates_broken_hosts) {}

  int prepare(const results::Run& earlier, Findings& findings) override {
    PreflightOptions options{.run_id = call_.run_id,
                             .tolerates_broken_hosts = tolerates_broken_hosts_,
                             .share = call_.share,
                             .resumes = !earlier.start().run_id.empty(),
                             .note = [&](const std::string& text) { call_.observer.note(text); }};
    if (options.resumes) cluster_.connector().end_other_allocations(call_.run_id);
    for (const auto* attempt : open_attempts(earlier)) {
      for (const auto& group : groups_of(*attempt)) live_groups_.push_back(group);
      for (const auto& process : attempt->processes)
        options.busy_with_this_run.insert(process.host);
    }
    const int host_gpus = run_preflight(call_.experiment, cluster_, options, findings);
    if (tolerates_broken_hosts_) problems_ = findings.problems();
    const auto is_connected = [](const ShellHost& host) { return host.connection != nullptr; };
    if (!findings.has_errors() && std::ranges::none_of(cluster_.hosts(), is_connected)) {
      findings.refuse("no host can be used; see to the warnings above, then resume");
    }
    return host_gpus;
  }

  std::vector<results::HostFacts> facts(const results::Run& earlier) override {
    std::vector<results::HostFacts> hosts;
    const auto& known = earlier.start().hosts;
    for (const auto& host : cluster_.hosts()) {
      const auto& name = host.server.name;
      const auto old = std::ranges::find(known, name, &results::HostFacts::host);
      hosts.push_back(
          {name, host.connection || old == known.end() ? host.probe.facts : old->facts});
      if (old != known.end()) keep_facts_of_other_images(hosts.back(), *old);
      hosts.back().facts.erase("problem");
      if (problems_.contains(name)) hosts.back().facts["problem"] = problems_.at(name);
    }
    return hosts;
  }

  Parts open(EventSink& events, results::RunWriter& /*writer*/) override {
    events_ = &events;
    terms_.allocation = cluster_.connector().allocation();
    return {*this, executor_};
  }

  void close(const results::RunWriter& writer, Findings& findings) override {
    if (!links_) return;
    const auto problems = links_->close(!open_attempts(writer.run()).empty());
    links_.reset();
    // The end of an allocation has cleared its hosts.
    if (!problems.empty() && cluster_.connector().why_ended()) return;
    for (const auto& [host, problem] : problems) {
      findings.warn(host, fmt::format("could not clean up ({}); the lease ends what still runs, "
                                      "and `sweep clean {}` removes the rest",
                                      problem, remote::quote(writer.folder().root().string())));
    }
  }

 private:
  Terms terms() const override { return terms_; }

  std::vector<std::size_t> join(int /*ticket*/, Fleet& fleet) override {
    links_.emplace(call_.experiment, cluster_, live_groups_, *events_, fleet, executor_);
    if (call_.share || !terms_.allocation.empty()) return links_->nodes();
    if (const auto taken = links_->hosts_taken_meanwhile(cluster_.hosts()); !taken.empty()) {
      throw UsageError(fold_hosts(taken) +
                       ": another sweep has started there since the pre-flight; wait for it, or "
                       "pass --share");
    }
    return links_->nodes();
  }

  std::optional<AllocationEnd> why_ended(const std::string& /*allocation*/) override {
    return cluster_.connector().why_ended();
  }

  BackendCall call_;
  Cluster cluster_;
  bool tolerates_broken_hosts_;
  Terms terms_;
  EventSink* events_ = nullptr;
  HostExecutor executor_;
  std::optional<Links> links_;
  std::vector<std::string> live_groups_;
  std::map<std::string, std::string> problems_;
};

}  // namespace

std::unique_ptr<BackendRun> standing_hosts(const BackendCall& call,
                                           std::unique_ptr<Connector> connector,
                                           bool tolerates_broken_hosts) {
  return std::make_unique<StandingHosts>(call, std::move(connector), tolerates_broken_hosts);
}

}  // namespace sweep
