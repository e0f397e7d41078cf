#include "sweep/backends/kubernetes/rights.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <vector>

#include "remote/text.h"
#include "sweep/backends/kubernetes/objects.h"

namespace sweep {
namespace {

struct RoleRule {
  std::string group;
  std::string resource;
  std::vector<std::string> verbs;
};

const std::vector<RoleRule> role_rules{
    {"batch", "jobs", {"create", "get", "list", "patch", "delete"}},
    {"", "pods", {"get", "list", "watch", "delete"}},
    {"", "pods/exec", {"create", "get"}},
    {"", "events", {"list"}},
    {"", "resourcequotas", {"list"}}};

std::string right_named(const std::string& verb, const RoleRule& rule) {
  return verb + " " + rule.resource;
}

// Without `get`, kubectl exec falls back on its older protocol. The others only explain.
bool is_dispensable(const std::string& right) {
  return right == "get pods/exec" || right == "list events" || right == "list resourcequotas";
}

// Unlike `kubectl auth can-i --list`, these reviews also know what a cloud's own authorizer allows.
std::set<std::string> granted_rights(const remote::Kubectl& kubectl,
                                     const std::vector<RoleRule>& rules) {
  KubeObject list{{"apiVersion", "v1"}, {"kind", "List"}};
  std::vector<std::string> asked;
  for (const auto& rule : rules) {
    auto parts = remote::split(rule.resource, '/');
    parts.resize(2);
    for (const auto& verb : rule.verbs) {
      KubeObject review{{"apiVersion", "authorization.k8s.io/v1"},
                        {"kind", "SelfSubjectAccessReview"}};
      review["spec"]["resourceAttributes"] = {{"namespace", kubectl.space},
                                              {"group", rule.group},
                                              {"resource", parts[0]},
                                              {"subresource", parts[1]},
                                              {"verb", verb}};
      list["items"].push_back(std::move(review));
      asked.push_back(right_named(verb, rule));
    }
  }
  const auto answers = remote::split(kubectl.ask({"create", "--filename=-", "--validate=false",
                                                  "--output=jsonpath={.status.allowed},"},
                                                 object_text(list)),
                                     ",\n");
  if (answers.size() != asked.size())
    throw remote::ConnectionError("kubectl did not tell which rights you have");
  std::set<std::string> granted;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (answers[i] == "true") granted.insert(asked[i]);
  }
  return granted;
}

std::string role_text(const std::string& space) {
  auto text = fmt::format(
      "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {{name: sweep, namespace: "
      "\"{}\"}}\nrules:",
      space);
  for (const auto& rule : role_rules) {
    text += fmt::format("\n  - {{apiGroups: [\"{}\"], resources: [{}], verbs: [{}]}}", rule.group,
                        rule.resource, fmt::join(rule.verbs, ", "));
  }
  return text;
}

}  // namespace

KubeRights check_rights(const remote::Kubectl& kubectl, Findings& findings) {
  auto rules = role_rules;
  rules.push_back({"", "pods", {"create"}});
  const auto granted = granted_rights(kubectl, rules);
  std::vector<std::string> missing;
  for (const auto& rule : role_rules) {
    for (const auto& verb : rule.verbs) {
      if (!granted.contains(right_named(verb, rule))) missing.push_back(right_named(verb, rule));
    }
  }
  const KubeRights rights{.suffice = std::ranges::all_of(missing, is_dispensable),
                          .lists_quotas = granted.contains("list resourcequotas"),
                          .creates_pods = granted.contains("create pods")};
  if (!rights.suffice) {
    findings.refuse(
        fmt::format("in the namespace {} you may not {}; choose another `namespace` under "
                    "`kubernetes`, or ask an administrator to bind this Role to you:\n{}",
                    kubectl.space, fmt::join(missing, ", "), role_text(kubectl.space)));
  } else if (!granted.contains("list events")) {
    findings.warn("", fmt::format("in the namespace {} you may not list events, so a trial whose "
                                  "pods are refused would wait without a reason; ask an "
                                  "administrator to bind this Role to you:\n{}",
                                  kubectl.space, role_text(kubectl.space)));
  }
  return rights;
}

}  // namespace sweep
