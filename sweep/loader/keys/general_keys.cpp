// The keys that are about the experiment file itself.
#include <algorithm>

#include "sweep/cli/suggest.h"
#include "sweep/experiment/yaml/text_file.h"
#include "sweep/loader/keys/values.h"

namespace sweep {
namespace {

void read_name(const Yaml& node, Loading& loading) {
  constexpr std::size_t longest = 200;
  const std::string& text = node.text();
  const bool has_bad_character =
      std::ranges::any_of(text, [](unsigned char c) { return c < 0x20 || c == 0x7F || c == '/'; });
  if (text.empty() || text.size() > longest || has_bad_character || !is_utf8(text)) {
    node.fail(fmt::format("{} cannot name a folder; give a `name` of 1 to {} characters without /",
                          in_quotes(text), longest));
  }
  loading.experiment.name = text;
}

}  // namespace

std::vector<Key> general_keys() {
  return {
      {.name = "extends",
       .help = "Other experiment files that this one builds on. Its own keys lie over theirs. In "
               "the place of any list, `{append: [...]}` adds to theirs. See "
               "[experiments.md](experiments.md#layers).",
       .flags = {{"extends", 0, Flag::Takes::value_each_time, "FILE",
                  "put this file, such as a cluster's, under the experiment"}},
       .value = {{"texts"}},
       .from_flags = [](FlagSettings& /*read with the files*/) {}},
      {.name = "name",
       .help = "Names the run folder and the reports.",
       .default_text = "the file's name, or else `sweep`",
       .flags = {rare({"name", 0, Flag::Takes::value, "NAME",
                       "of the experiment (default: the file's name, else sweep)"})},
       .value = {{"text"}, read_name, write_field(&Experiment::name)}},
      {.name = "description",
       .help =
           "What the run is for, in your own words. The run records it, and its reports show it.",
       .flags = {rare({"description", 0, Flag::Takes::value, "TEXT", "what the run is for"})},
       .value = literal_value(&Experiment::description)},
  };
}

}  // namespace sweep
