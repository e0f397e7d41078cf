#pragma once

#include <map>
#include <optional>
#include <string>

#include "remote/spool.h"

// A runtime only builds shell text; the keeper and the pre-flight run it.
namespace remote {

enum class Engine { none, docker, podman, apptainer, pyxis };
enum class GpuAccess { none, gpus_flag, cdi, nvidia_runtime, nvidia_docker };

struct Runtime {
  Engine engine = Engine::none;
  GpuAccess gpu_access = GpuAccess::none;
  bool has_infiniband = false;
  bool has_fixed_limits = false;  // rootless or sandboxed: asking for more memlock would fail
  std::map<int, std::string> gpu_uuids;  // in a Slurm job, whose GPU numbers are not the engine's
};

std::string to_string(Engine engine);
std::string to_string(GpuAccess access);

// `terminate`, `remove` and `diagnose` are empty where the keeper can handle it as a plain process.
struct ProcessScripts {
  std::string run;
  std::string terminate;
  // Succeeds only if it is gone. After a first line "# removes itself", it is needed only where
  // `run` has not seen the container to its end.
  std::string remove;
  std::string diagnose;  // given exit status and stderr file, prints the Ending
  std::string gather;    // once it is gone, takes those files for `collect` that it has not itself
  // To be exported around `run` and stored nowhere: variable -> the driver's variable.
  std::map<std::string, std::string> secrets;
};

ProcessScripts process_scripts(const Runtime& runtime, const Spool& spool,
                               const ProcessSpec& process);

// How a process runs in a container that is kept between trials.
struct KeptScripts {
  std::string shape;  // the same for processes that can have the same container
  std::string order;  // starts the process in there
  ProcessScripts container;
};

// Nothing where its runtime or its options rule that out.
std::optional<KeptScripts> kept_scripts(const Runtime& runtime, const Spool& spool,
                                        const ProcessSpec& process);
// The one of its container options that does, or nothing.
std::string option_against_keeping(const ProcessSpec& process);

// Removes every container with the label NAME=VALUE; succeeds only if none is left.
std::string remove_labelled_script(Engine engine, const std::string& label);
// Makes files removable, whichever user the containers wrote them as. The script's arguments are
// paths in /spool, which stands for the spool.
std::string reclaim_script(Engine engine, const Spool& spool, const std::string& image);

struct ImageScripts {
  std::string identify;  // prints its id, then maybe its content's; fails where it is missing
  std::string pull;
  std::string save;
  std::string load;
};

ImageScripts image_scripts(Engine engine, const std::string& image);

}  // namespace remote
