#pragma once

#include <string_view>

namespace results {

// Whether a variable's name says that its value is a secret: HF_TOKEN, WANDB_API_KEY or PGPASSWORD,
// but not MAX_TOKENS or EOS_TOKEN.
bool names_a_secret(std::string_view name);
// The same where the value is known. A switch such as 1 or true is no secret, nor is a plain word
// under a name that only ends in KEY.
bool is_secret_setting(std::string_view name, std::string_view value);

}  // namespace results
