#include "results/secrets.h"

#include "results/name_words.h"

namespace results {

bool names_a_secret(std::string_view name) {
  const NameWords words(name);
  if (words.has(R"(\w*(password|passwd|passphrase|secret|credential|apikey)\w*)")) return true;
  // These say where a secret is, or whether to use one.
  if (words.ends_with("file|path|dir") || words.has("disable|enable|use")) return false;
  if (words.has(R"(\w*token\d*)")) {
    // A language model's tokens are no secrets.
    return !words.has("max|min|num|per|eos|bos|pad|unk|sep|cls|mask|stop|first|dispatcher|drop") &&
           !words.ends_with("limit|len|length|count|budget|size|type|ids?|rate");
  }
  if (words.has("(api|access|private|auth|license|account|encryption|signing) ?keys?")) return true;
  if (words.ends_with("key")) {
    return !words.has("public|sort|cache|partition|primary|metric|text|input|output|label|json");
  }
  return words.ends_with(
      R"(creds|pat|auth|authorization|bearer|cookie|dsn|connection string|webhook( url)?|\w+ pwd|)"
      "(db|user|admin|root|proxy|smtp|ftp|redis|mysql|registry|docker|ssh) ?pass");
}

}  // namespace results
