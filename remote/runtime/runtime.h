#pragma once

#include "remote/gpu/access.h"
#include "remote/spool.h"

// A runtime only puts scripts together. The keeper and the pre-flight run them.
namespace remote {

// With `pod`, the host is itself a container of the image.
enum class Engine { none, docker, podman, apptainer, pyxis, pod };

// How one host runs containers.
struct Runtime {
  Engine engine = Engine::none;
  GpuAccess gpu_access = GpuAccess::none;
  bool has_infiniband = false;
  bool has_fixed_limits = false;  // rootless or sandboxed: asking for more memlock would fail
  bool has_selinux = false;       // it enforces labels, which the mounted folders lack
  std::vector<std::string> gpu_options;  // for each container that has GPUs
  std::map<int, std::string> gpu_uuids;  // in a Slurm job, whose GPU numbers are not the engine's
  std::string pod_image;                 // of the container that the keeper runs in
};

std::string to_string(Engine engine);
// Whether the engine has named containers, which the keeper stops and removes through it.
inline bool has_containers(Engine it) { return it == Engine::docker || it == Engine::podman; }

// `terminate`, `remove` and `diagnose` are empty where the keeper can handle it as a plain process.
struct ProcessScripts {
  std::string run;
  std::string terminate;
  std::string remove;           // succeeds only if the container is gone
  bool removes_itself = false;  // `remove` is needed only if `run` did not see the container end
  std::string diagnose;         // given exit status and stderr file, prints the Ending
  std::string gather;  // takes the files for `collect` that the process has not gathered itself
  // To be exported around `run` and stored nowhere: variable -> the driver's variable.
  std::map<std::string, std::string> secrets;
};

// The first serves any process. It calls the second for Docker and Podman.
ProcessScripts process_scripts(const Runtime& runtime, const Spool& spool,
                               const ProcessSpec& process);
ProcessScripts container_scripts(const Runtime& runtime, const Spool& spool,
                                 const ProcessSpec& process);

// How a process runs in a container that is kept between trials.
struct KeptScripts {
  std::string shape;  // the same for processes that can have the same container
  std::string order;  // the script that runner.sh runs in the container to start the process
  ProcessScripts container;
};

// Returns nothing where the runtime or a container option rules out a kept container.
std::optional<KeptScripts> kept_scripts(const Runtime& runtime, const Spool& spool,
                                        const ProcessSpec& process);
// Returns that container option, or an empty text.
std::string option_against_keeping(const ProcessSpec& process);

// These two scripts are empty where the engine has no containers to manage. The first removes every
// container with the label NAME=VALUE, and succeeds only if none is left. An argument narrows that
// to those with a second label.
std::string remove_labelled_script(Engine engine, const std::string& label);
// The second makes files removable, whichever user the containers wrote them as. Its arguments are
// paths in /spool, which stands for the spool.
// For ownership, the new owner's number comes before them.
enum class Reclaim { access, ownership };
std::string reclaim_script(const Runtime& runtime, const Spool& spool, const std::string& image,
                           Reclaim what);

// The scripts that bring an image to a host. `load` reads what `save` prints.
struct ImageScripts {
  std::string identify;  // prints its id, then maybe its content's; fails where it is missing
  std::string pull;
  std::string save;
  std::string load;
};

ImageScripts image_scripts(Engine engine, const std::string& image);

}  // namespace remote
