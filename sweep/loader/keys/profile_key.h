#pragma once

#include "sweep/loader/keys/key.h"

namespace sweep {

Key profile_key();

}  // namespace sweep
