#include "sweep/backends/kubernetes/quota.h"

#include <fmt/format.h>

#include <map>

#include "remote/kubernetes/quantity.h"
#include "sweep/backends/kubernetes/pod_status.h"

namespace sweep {
namespace {

using QuotaAmounts = std::map<std::string, double>;

QuotaAmounts quota_amounts(const KubeObject& object, const std::string& path) {
  QuotaAmounts amounts;
  for (const auto& item : value_at(object, path).items()) {
    const auto& value = item.value();
    amounts[item.key()] =
        remote::parse_quantity(value.is_string() ? value.get<std::string>() : value.dump())
            .value_or(0);
  }
  return amounts;
}

// By the names that a quota has for them. Defaults of the namespace and init containers may add to
// these, so they are the least that the Job takes.
QuotaAmounts needs_of_job(const KubeObject& job) {
  const auto pods = value_at(job, "/spec/parallelism").get<double>();
  // The second Job stands for the run's lease.
  QuotaAmounts needs{{"pods", pods}, {"count/pods", pods}, {"count/jobs.batch", 2}};
  for (const auto& container : value_at(job, "/spec/template/spec/containers")) {
    auto requests = quota_amounts(container, "/resources/requests");
    for (const auto& [name, amount] : quota_amounts(container, "/resources/limits")) {
      needs["limits." + name] += amount * pods;
      requests.emplace(name, amount);
    }
    for (const auto& [name, amount] : requests) {
      needs["requests." + name] += amount * pods;
      if (name.find('/') == std::string::npos) needs[name] += amount * pods;
    }
  }
  return needs;
}

}  // namespace

void check_quotas(const KubeObject& quotas, const KubeObject& job, const std::string& pods,
                  Findings& findings) {
  constexpr double rounding = 1 + 1e-9;
  const auto needs = needs_of_job(job);
  for (const auto& quota : value_at(quotas, "/items")) {
    // Only the cluster knows which pods such a quota counts.
    if (!value_at(quota, "/spec/scopes").empty() || !value_at(quota, "/spec/scopeSelector").empty())
      continue;
    const auto name = text_at(quota, "/metadata/name");
    auto used = quota_amounts(quota, "/status/used");
    for (const auto& [resource, most] : quota_amounts(quota, "/spec/hard")) {
      const auto limit = fmt::format("the quota {} allows {} {}", name,
                                     quota["spec"]["hard"].value(resource, ""), resource);
      const auto need = needs.find(resource);
      if (need == needs.end()) {
        const auto kind = resource.substr(resource.find('.') + 1);
        if (kind != "cpu" && kind != "memory") continue;
        findings.warn("",
                      fmt::format("{}, and refuses pods that name none unless the namespace has "
                                  "a default; give `resources` in the `pod` under `kubernetes`",
                                  limit));
      } else if (need->second > most * rounding) {
        findings.refuse(fmt::format(
            "{}, which is too little for {}; ask for less, or for a larger quota", limit, pods));
      } else if (need->second + used[resource] > most * rounding) {
        findings.warn("", fmt::format("{}, of which {} are in use, so there is no room now for {}",
                                      limit, quota["status"]["used"].value(resource, ""), pods));
      }
    }
  }
}

}  // namespace sweep
