#include "sweep/backends/ec2/site.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "results/cause_names.h"
#include "results/text.h"
#include "sweep/loader/keys/table.h"

namespace sweep {

Ec2Site::Ec2Site(const BackendCall& call, EventSink& sink, const std::filesystem::path& run_folder,
                 std::vector<Ec2Instance> earlier)
    : GroupSite(call, sink),
      settings(settings_of<Ec2Settings>(call.experiment)),
      login(run_folder, call.run_id),
      found(std::move(earlier)) {
  hold(found);
}

void Ec2Site::hold(const std::vector<Ec2Instance>& instances) {
  const std::lock_guard lock(mutex_);
  for (const auto& instance : instances) {
    if (!instance.is_terminated()) held_.emplace(instance.id, instance);
  }
}

std::vector<std::string> Ec2Site::held_ids() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> all;
  all.reserve(held_.size());
  for (const auto& entry : held_) all.push_back(entry.first);
  return all;
}

void Ec2Site::end(const std::vector<std::string>& ids) {
  std::unique_lock lock(mutex_);
  for (const auto& id : ids) seconds_used_.emplace(id, seconds_since_launch(held_.at(id)));
  lock.unlock();
  terminate_instances(settings.aws, ids);
  lock.lock();
  for (const auto& id : ids) {
    const auto entry = held_.extract(id);
    if (!entry) continue;
    hours_by_type_[entry.mapped().type] += seconds_used_.at(id) / 3600;
    last_ended_ = std::chrono::steady_clock::now();
  }
}

std::string Ec2Site::describe_use() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> parts;
  for (const auto& [type, hours] : hours_by_type_) {
    parts.push_back(fmt::format("{} of {}", results::format_duration(hours * 3600), type));
    if (const auto price = hourly_price(experiment, type))
      parts.back() += fmt::format(" (${:.2f})", *price * hours);
  }
  return fmt::to_string(fmt::join(parts, " and "));
}

bool Ec2Site::has_just_ended_some() const {
  const std::lock_guard lock(mutex_);
  return last_ended_ && std::chrono::steady_clock::now() - *last_ended_ < std::chrono::minutes(10);
}

std::optional<AllocationEnd> Ec2Site::ask_why_ended(const std::string& token,
                                                    const std::stop_token& stop) {
  if (auto known = known_end(token)) return known;
  std::vector<Ec2Instance> instances;
  try {
    instances =
        instances_of_run(settings.aws, run_id,
                         {.stop = stop, .retry_for = {}, .time_limit = std::chrono::seconds(30)});
  } catch (const remote::AwsError&) {
    return std::nullopt;  // the keeper's lease then tells that a host is lost
  }
  const std::lock_guard lock(mutex_);
  for (const auto& instance : instances) {
    if (instance.token != token || instance.is_live()) continue;
    if (!held_.contains(instance.id) || seconds_used_.contains(instance.id)) continue;
    return ends_.emplace(token, end_of_instance(instance, settings.max_lifetime)).first->second;
  }
  return std::nullopt;
}

std::optional<AllocationEnd> Ec2Site::known_end(const std::string& token) const {
  const std::lock_guard lock(mutex_);
  const auto known = ends_.find(token);
  return known == ends_.end() ? std::nullopt : std::optional(known->second);
}

std::optional<AllocationEnd> Ec2Site::lifetime_reached() const {
  const std::lock_guard lock(mutex_);
  for (const auto& entry : ends_) {
    if (entry.second.cause == results::causes::time_limit) return entry.second;
  }
  return std::nullopt;
}

}  // namespace sweep
