#include "sweep/loader/image_check.h"

#include "sweep/plan/grid.h"
#include "sweep/plan/trial_images.h"

namespace sweep {

void check_image_placeholders(Loading& loading) {
  if (!has_image_axis(loading.experiment)) return;
  std::vector<Yaml> maps{loading.settings};
  const Yaml roles = loading.settings.require("roles");
  for (const auto& role : roles.entries()) maps.push_back(role.value);
  const auto points = supposed_points(loading.experiment);
  for (const auto& map : maps) {
    const auto node = setting(map, "image");
    if (!node) continue;
    loading.placeholders->text(*node);
    for (const auto& point : points)
      read_at(*node, [&](const std::string& image) { return image_at(image, point); });
  }
}

}  // namespace sweep
