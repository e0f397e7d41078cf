#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sweep/cli/arguments.h"
#include "sweep/experiment/experiment.h"
#include "sweep/loader/readers/placeholder_check.h"
#include "sweep/loader/readers/settings.h"

namespace sweep {

// An experiment while its keys are being read.
struct Loading {
  enum class Purpose {
    start,    // it comes from the user, and the paths in it must exist
    resume,   // it comes from a run folder, and its nodes are wanted
    inspect,  // it comes from a run folder, and nothing may be asked of the site
  };

  Yaml settings;
  Purpose purpose = Purpose::start;
  Experiment experiment;
  std::vector<std::string> warnings;
  std::optional<PlaceholderCheck> placeholders;  // there from the workload's keys on
};

// The flags of one command line, on their way to becoming settings.
struct FlagSettings {
  // The values given for a flag, each with the flag as its place.
  std::vector<Yaml> values(const std::string& flag) const;

  const Yaml& base;  // the settings that the flags lie over
  const Arguments& arguments;
  std::vector<Yaml::Entry> settings;
};

// How a key's value looks, and how it gets into an Experiment and out again. values.h has the
// common kinds.
struct Value {
  // The alternatives. Each is a JSON Schema, or the name of one in configs/shapes.json.
  std::vector<std::string> shapes;
  // It is called in the table's order, and only if the key is given and not null. It is empty where
  // other code reads the key.
  std::function<void(const Yaml&, Loading&)> read;
  // What it returns must read back to the same. A null or empty value is left out of the file, and
  // so is a key without this function.
  std::function<Yaml(const Experiment&)> write;
};

// How much a key has to do with a trial's numbers.
enum class Bearing {
  none,
  conditions,  // it may shift them, so `compare` lists a difference
  benchmark,   // it says what is measured, so `--resume` also refuses a difference
};

// One top-level key of an experiment. Loading, storing, the flags, the schema, docs/keys.md and the
// checks of `--resume` and `compare` all follow from this.
struct Key {
  // Whether giving the key makes its backend the one that runs the experiment.
  enum class Selects {
    nothing,
    by_naming_hosts,  // such a key replaces all others of this kind in lower layers
    by_being_on,      // it wins over the hosts that a file names
  };

  std::string name;
  std::string help;          // full sentences, in Markdown
  std::string default_text;  // needed only where the default is not the field's initial value
  // Unless there is `from_flags`, a flag sets the key, and one that may be given again adds to it.
  std::vector<Flag> flags;
  Value value;
  Bearing bearing = Bearing::none;
  bool Abilities::*needs = nullptr;
  Selects selects = Selects::nothing;

  // Few keys need any of the rest.
  std::function<Yaml(const Yaml& base, const Yaml& over)> merge;  // by default, `over` replaces
  std::function<void(FlagSettings&)> from_flags;
  std::function<void(const Yaml&, Loading&)> check;  // after all keys have been read
  std::function<Yaml(const Experiment&)> compared;   // the part that bears on results, if not all
  std::string open_value;  // leaves the choice to the hosts, so `--resume` accepts it for any other
};

// The keys that every backend has. The grid's are read first, and then these in this order.
std::vector<Key> general_keys();
std::vector<Key> workload_keys(const std::vector<std::string>& further_runtimes);
std::vector<Key> grid_keys();
std::vector<Key> limit_keys();
std::vector<Key> policy_keys();

// These have so much code that each has a file of its own.
Key roles_key();
Key checkpoints_key();
Key profile_key();

}  // namespace sweep
