#include "sweep/loader/readers/services.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "sweep/cli/suggest.h"
#include "sweep/experiment/placeholders.h"
#include "sweep/experiment/yaml/saved.h"
#include "sweep/loader/readers/settings.h"

namespace sweep {
namespace {

constexpr std::array readiness_signs{"http", "log", "command"};

void check_ready_url(const Yaml& node) {
  static const RE2 valid(R"((/|http://[^/@\s]+)\S*)");
  if (RE2::FullMatch(node.text(), valid)) return;
  node.fail(fmt::format(
      "bad address {}; give a path such as /health, or a URL that begins with http://. For "
      "anything else, use `ready: {{command: ...}}`",
      in_quotes(node.text())));
}

void check_ready_pattern(const Yaml& node) {
  const RE2 pattern(expand_in_text(node.text(), [](std::string_view) { return std::string("1"); }),
                    RE2::Quiet);
  if (!pattern.ok()) {
    node.fail(fmt::format("bad pattern: {}; put \\ before a character that stands for itself",
                          pattern.error()));
  }
}

Readiness load_readiness(const Yaml& map, PlaceholderCheck& check) {
  const auto* forms = "`ready` takes one of {http: /health}, {log: PATTERN} and {command: SHELL}";
  if (!map.is_map()) map.fail(forms);
  map.allow_keys({"http", "log", "command", "timeout"});
  Readiness ready;
  for (std::size_t sign = 0; sign < readiness_signs.size(); ++sign) {
    const auto node = setting(map, readiness_signs.at(sign));
    if (!node) continue;
    if (!ready.text.empty() || node->text().find_first_not_of(" \t\n") == std::string::npos)
      node->fail(forms);
    ready.sign = static_cast<Readiness::Sign>(sign);
    ready.text = ready.sign == Readiness::Sign::command ? check.command(*node) : check.text(*node);
    if (ready.sign == Readiness::Sign::http) check_ready_url(*node);
    if (ready.sign == Readiness::Sign::log) check_ready_pattern(*node);
  }
  if (ready.text.empty()) map.fail(forms);
  if (const auto timeout = setting(map, "timeout")) ready.timeout = timeout->duration();
  return ready;
}

bool waits_for(const Role& role, const Role& other) {
  return !role.is_left_out() && std::ranges::count(role.after, other.name) > 0;
}

// Whether one waits for the other, also by way of further roles.
bool follows(const Role& one, const Role& other, const std::vector<Role>& roles) {
  std::vector reached{&one};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const auto& next : roles) {
      if (waits_for(*reached[i], next) && std::ranges::count(reached, &next) == 0)
        reached.push_back(&next);
    }
  }
  return std::ranges::count(reached, &other) > 0;
}

}  // namespace

void load_service_keys(const Yaml& map, Role& role, PlaceholderCheck& check) {
  const auto ready = setting(map, "ready");
  const auto keep = setting(map, "keep");
  if (ready) role.ready = load_readiness(*ready, check);
  if (keep) role.keep = keep->boolean();
  if (role.kind == Role::Kind::main && (ready || role.keep)) {
    (ready ? *ready : *keep)
        .fail(fmt::format("`{}` is for a service, but {} is a main role; add `kind: service`",
                          ready ? "ready" : "keep", role.name));
  }
  if (role.keep && role.relay)
    keep->fail("a role with `relay` belongs to one trial; remove `keep`");
}

void link_services(std::vector<Role>& roles, const Yaml& map) {
  for (const auto& service : roles) {
    const auto is_client = [&](const Role& role) { return waits_for(role, service); };
    if (service.ready && std::ranges::none_of(roles, is_client)) {
      for (auto& role : roles) {
        if (role.kind == Role::Kind::main && !role.is_left_out() && !follows(service, role, roles))
          role.after.push_back(service.name);
      }
    }
    for (const auto& earlier : roles) {
      if (!service.keep || earlier.keep || earlier.is_left_out() || !waits_for(service, earlier))
        continue;
      map.require(service.name)
          .require("keep")
          .fail(fmt::format(
              "{0} would outlive {1}, which it waits for; {2}", service.name, earlier.name,
              earlier.kind == Role::Kind::main ? "do that work in `setup`, or remove `keep`"
                                               : "keep both, or neither"));
    }
  }
}

Yaml saved_readiness(const Readiness& ready) {
  return Yaml::map(
      {{readiness_signs.at(static_cast<std::size_t>(ready.sign)), Yaml::string(ready.text)},
       {"timeout", saved_time(ready.timeout)}});
}

}  // namespace sweep
