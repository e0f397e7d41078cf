#pragma once

#include "sweep/experiment/yaml/yaml.h"

// In the place of any list, `{append: [...]}` stands for a lower layer's items and then these. Each
// function throws UsageError.
namespace sweep {

bool is_append(const Yaml& value);

// Returns the settings `over`, with the items of `base` before those that it appends. An `append`
// for which `base` has nothing stays, since a still lower layer may have the list.
Yaml with_items_of_base(const Yaml& base, const Yaml& over);
// Does the same where `base` is the lowest layer, so no `append` is left.
Yaml without_appends(const Yaml& base, const Yaml& over);

}  // namespace sweep
