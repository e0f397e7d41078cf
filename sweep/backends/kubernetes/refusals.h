#pragma once

#include "sweep/loader/keys/key.h"

namespace sweep {

// Throws UsageError, with the place, for a setting that cannot work in a pod. `own` is the value of
// the key `kubernetes`.
void refuse_what_pods_cannot_do(const Yaml& own, Loading& loading);

}  // namespace sweep
