#pragma once

#include <nlohmann/json.hpp>

#include "sweep/experiment/yaml/yaml.h"

// The user's `pod`, which is merged over each pod's spec.
namespace sweep {

using KubeObject = nlohmann::ordered_json;

// Throws UsageError for what a trial cannot do without.
void check_overlay(const Yaml& pod);
// A container without a name or an image of its own is named as the main one.
KubeObject overlay_as_json(const Yaml& pod);

// Maps are merged, and null or an empty list removes an optional value. A list's items are
// appended, unless one has the name or the mount path of an earlier one, and is merged over it.
void merge_overlay(KubeObject& base, const KubeObject& over);

}  // namespace sweep
