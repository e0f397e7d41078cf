#include "sweep/plan/trial_images.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "remote/text.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/placeholders.h"
#include "sweep/plan/placement.h"

namespace sweep {

bool varies_by_point(const std::string& image) { return image.find("{{") != std::string::npos; }

bool has_image_axis(const Experiment& experiment) {
  return std::ranges::any_of(experiment.roles, [&](const Role& role) {
    return !role.is_left_out() && varies_by_point(image_of(experiment, role));
  });
}

std::string image_at(const std::string& image, const results::Trial& trial) {
  if (!varies_by_point(image)) return image;
  const auto sizes = results::size_parameters(trial);
  auto expanded =
      expand_in_text(image, [&](std::string_view name) -> std::optional<PlaceholderValue> {
        for (const auto* parameters : {&trial.parameters, &trial.derived, &sizes}) {
          if (const auto* found = results::find_parameter(*parameters, name)) return *found;
        }
        throw UsageError(
            fmt::format("{{{{{}}}}} cannot stand in an image, which must be known before the run; "
                        "use a parameter",
                        name));
      });
  if (expanded.empty() || expanded.starts_with('-') || varies_by_point(expanded) ||
      expanded.find_first_of(" \t\r\n") != std::string::npos) {
    throw UsageError(fmt::format("{} gives the bad image {}; each point needs an image's name",
                                 results::describe(trial.parameters), in_quotes(expanded)));
  }
  return expanded;
}

std::string slot_suffix(const Experiment& experiment, const Role& role, const std::string& image) {
  // Only one container at a time can have a port, an address or a name.
  static const RE2 exclusive(R"(^(-p|--(publish|ip6?|mac-address|name|cidfile)(=|$)))");
  const auto is_exclusive = [](const auto& option) { return RE2::PartialMatch(option, exclusive); };
  if (!varies_by_point(image_of(experiment, role)) ||
      std::ranges::any_of(experiment.container_options, is_exclusive))
    return "";
  return "-" + remote::digest(image);
}

}  // namespace sweep
