#pragma once

#include "remote/runtime/entry.h"
#include "remote/runtime/runtime.h"

// The scripts for Docker and Podman.
namespace remote {

ProcessScripts container_scripts(const Runtime& runtime, const Spool& spool,
                                 const ProcessSpec& process);
std::optional<KeptScripts> kept_container_scripts(const Runtime& runtime, const Spool& spool,
                                                  const ProcessSpec& process);

Words label_options(const Spool& spool);
std::string list_labelled(Engine engine, const std::string& label);

}  // namespace remote
