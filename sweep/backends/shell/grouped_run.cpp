#include "sweep/backends/shell/grouped_run.h"

namespace sweep {

BackendRun::Parts GroupedRun::open(EventSink& events, results::RunWriter& writer) {
  events_ = &events;
  writer_ = &writer;
  open_site(events, writer);
  return {*this, executor_};
}

void GroupedRun::end_groups() {
  for (const auto& entry : groups_) entry.second.group->release();  // to end side by side
  groups_.clear();
}

void GroupedRun::start_group(const NodeRequest& request,
                             std::optional<results::AttemptStart> earlier) {
  auto group = new_group(request, std::move(earlier));
  auto end = std::async(std::launch::async, &HostGroup::run, group.get());
  groups_.emplace(request.ticket, RunningGroup{std::move(group), std::move(end)});
}

void GroupedRun::request(const NodeRequest& request) {
  std::erase_if(groups_, [](const auto& entry) {
    return entry.second.end.wait_for(Seconds(0)) == std::future_status::ready;
  });
  start_group(request, std::nullopt);
}

void GroupedRun::reclaim(const NodeRequest& request, const results::AttemptStart& start) {
  if (const auto why = why_gone(start.allocation); !why.empty())
    return events_->post(AllocationEvent{request.ticket, AllocationEvent::Kind::ended, why});
  start_group(request, start);
}

std::vector<std::size_t> GroupedRun::join(int ticket, Fleet& fleet) {
  auto nodes = groups_.at(ticket).group->join(fleet, executor_);
  granted_.record(groups_.at(ticket).group->hosts(), *writer_);
  return nodes;
}

bool GroupedRun::can_serve(int ticket, const results::Trial& trial) {
  return groups_.at(ticket).group->can_serve(trial);
}

void GroupedRun::release_node(int ticket, std::size_t node) {
  groups_.at(ticket).group->release_node(node);
}

void GroupedRun::release(int ticket) {
  if (groups_.contains(ticket)) groups_.at(ticket).group->release();
}

}  // namespace sweep
