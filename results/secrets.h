#pragma once

#include <string_view>

namespace results {

// Whether a variable's name says that its value is a secret: HF_TOKEN, WANDB_API_KEY or PGPASSWORD,
// but not MAX_TOKENS or EOS_TOKEN.
bool names_a_secret(std::string_view name);

}  // namespace results
