#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <iostream>
#include <system_error>

#include "remote/shell.h"
#include "sweep/cli/errors.h"
#include "sweep/commands/commands.h"
#include "sweep/experiment/embedded.h"

namespace sweep {
namespace {

int write_starter(const Arguments& arguments) {
  const std::string_view starter =
      embedded_files().at(arguments.has("serving") ? "starter-serving.yaml" : "starter.yaml");
  const std::string path =
      arguments.positionals.empty() ? "experiment.yaml" : arguments.positionals[0];
  if (path == "-") {
    std::cout << starter;
    return 0;
  }
  const auto cannot_write = [&](int error) {
    return UsageError(
        error == EEXIST
            ? path + " exists already and is left as it is; name another file"
            : fmt::format("cannot write {}: {}", path, std::generic_category().message(error)));
  };
  std::FILE* file = std::fopen(path.c_str(), "wx");
  if (file == nullptr) throw cannot_write(errno);
  const bool is_whole = std::fwrite(starter.data(), 1, starter.size(), file) == starter.size();
  if (std::fclose(file) != 0 || !is_whole) {
    const int error = errno;
    std::remove(path.c_str());
    throw cannot_write(error);
  }
  std::cout << fmt::format("{}\n", path);
  std::cerr << fmt::format("edit it, then see what would run: sweep plan {}\n",
                           remote::quote(path));
  return 0;
}

}  // namespace

Command init_command() {
  return {
      .name = "init",
      .synopsis = "[FILE.yaml] [--serving]",
      .summary = "Write a starter experiment (default: experiment.yaml; - prints it)",
      .flags = {{.name = "serving", .help = "for a server and its client, instead of training"}},
      .max_positionals = 1,
      .example = "sweep init resnet.yaml",
      .run = write_starter};
}

}  // namespace sweep
