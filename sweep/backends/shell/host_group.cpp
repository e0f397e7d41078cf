#include "sweep/backends/shell/host_group.h"

#include "remote/attended.h"
#include "remote/clock.h"
#include "sweep/plan/render.h"

namespace sweep {

void GroupSite::post_once(AllocationEvent::Kind kind, const std::string& text) {
  const std::lock_guard lock(telling_);
  if (told_.insert(text).second) events.post(AllocationEvent{.kind = kind, .text = text});
}

HostGroup::HostGroup(GroupSite& site, const NodeRequest& request,
                     std::optional<results::AttemptStart> earlier)
    : ticket_(request.ticket),
      trial_(request.trial),
      earlier_(std::move(earlier)),
      group_site_(site) {}

std::vector<std::size_t> HostGroup::join(Fleet& fleet, HostExecutor& executor) {
  const auto groups = earlier_ ? groups_of(*earlier_) : std::set<std::string>();
  links_.emplace(group_site_.experiment, cluster_.value(),
                 std::vector(groups.begin(), groups.end()), group_site_.events, fleet, executor);
  // The nodes that roles have to themselves come last.
  auto nodes = links_->nodes();
  nodes.resize(std::min(nodes.size(), experiment_.servers.size()));
  return nodes;
}

void HostGroup::use_servers(std::vector<Server> servers, const results::Trial& trial) {
  experiment_ = group_site_.experiment;
  experiment_.servers = std::move(servers);
  experiment_.gpus_per_node = trial.gpus_per_node;
  std::erase_if(experiment_.axes, [](const Axis& axis) { return axis.name == "gpus_per_node"; });
}

std::vector<std::string> HostGroup::preflight(std::unique_ptr<Connector> connector,
                                              PreflightOptions options, Findings& findings) {
  options.run_id = group_site_.run_id;
  options.share = group_site_.share;
  options.note = [this](const std::string& text) { group_site_.note(text); };
  options.stop = release_.get_token();
  cluster_.emplace(experiment_, std::move(connector));
  run_preflight(experiment_, *cluster_, options, findings);

  std::vector<std::string> errors;
  for (const auto& entry : findings.entries()) {
    if (entry.level == Findings::Level::error) {
      errors.push_back(entry.line());
    } else {
      group_site_.warn(entry.line());
    }
  }
  return errors;
}

std::vector<std::string> HostGroup::preflight_for_trial(std::unique_ptr<Connector> connector,
                                                        Findings& findings) {
  PreflightOptions options{.change_nothing = earlier_.has_value(),
                           .tells_of_uploads = false,  // each trial's hosts get one anew
                           .trials = {trial_}};
  if (earlier_) {
    experiment_.upload.clear();  // the trial has all that it needs
    options.busy_with_this_run = {earlier_->hosts.begin(), earlier_->hosts.end()};
  }
  return preflight(std::move(connector), std::move(options), findings);
}

void HostGroup::post(News kind, const std::string& text) const {
  group_site_.events.post(AllocationEvent{ticket_, kind, text});
}

void HostGroup::grant(const std::string& allocation, Seconds queued) const {
  group_site_.events.post(AllocationEvent{ticket_, News::granted, "", allocation, queued.count()});
}

bool HostGroup::pause(Seconds time) const { return remote::pause(time, release_.get_token()); }

void HostGroup::throw_if_released() const { remote::throw_if_stopped(release_.get_token()); }

void HostGroup::await_release() const {
  while (pause(Seconds(3600))) {
  }
}

void HostGroup::disconnect() {
  links_.reset();
  cluster_.reset();
}

}  // namespace sweep
