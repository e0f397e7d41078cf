#include "sweep/backends/shell/images.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <optional>
#include <set>

#include "remote/attended.h"
#include "remote/local/local_connection.h"
#include "remote/script.h"
#include "remote/text.h"
#include "remote/upload/mirror_update.h"
#include "remote/upload/mirrors.h"
#include "results/image_facts.h"
#include "sweep/backends/shell/host_checks.h"
#include "sweep/backends/shell/reconnecting.h"
#include "sweep/experiment/host_list.h"

namespace sweep {
namespace {

constexpr std::chrono::hours image_stall_limit(1);

class ImageSupply {
 public:
  ImageSupply(const Experiment& experiment, std::string image, Cluster& cluster,
              const PreflightOptions& options, Findings& findings)
      : image_(std::move(image)),
        suffix_(image_ == experiment.image ? "" : results::image_fact_ending(image_)),
        cluster_(cluster),
        options_(options),
        findings_(findings),
        reconnecting_(experiment, cluster, options) {}

  void provide() {
    on_those_lacking([&](ShellHost& host, const auto&) { identify(host); });
    if (options_.change_nothing) {
      report_missing();
    } else if (!lacking().empty()) {
      pull();
      copy();
    }
    check_agreement(cluster_.hosts(), "image_content" + suffix_, "the content of image " + image_,
                    "remove it there, and the next run fetches it anew", findings_);
  }

 private:
  remote::ImageScripts scripts(const ShellHost& host) const {
    return remote::image_scripts(host.probe.runtime.engine, image_);
  }

  bool has_it(const ShellHost& host) const {
    return host.probe.facts.contains("image_id" + suffix_);
  }
  bool lacks_it(const ShellHost& host) const {
    return host.connection && std::ranges::count(host.images, image_) > 0 && !has_it(host);
  }

  std::vector<std::string> lacking() const {
    std::vector<std::string> names;
    for (const auto& host : cluster_.hosts()) {
      if (lacks_it(host)) names.push_back(host.server.name);
    }
    return names;
  }

  void on_those_lacking(const Reconnecting::Work& work) {
    reconnecting_.for_each(findings_, [&](ShellHost& host, const auto& tell_left) {
      if (lacks_it(host)) work(host, tell_left);
    });
    cluster_.disconnect_broken(findings_);
  }

  remote::ScriptResult run(remote::Connection& connection, remote::AttendedScript script,
                           std::chrono::seconds stall_limit = image_stall_limit) const {
    script.stall_limit = stall_limit;
    script.stop = options_.stop;
    try {
      return remote::run_attended(connection, script);
    } catch (const remote::ScriptStuck& error) {
      throw std::runtime_error(fmt::format(
          "the container runtime made {} with image {}; check that it works, or restart it",
          error.what(), image_));
    }
  }

  // Other runtimes fetch an image to identify it.
  static std::chrono::seconds time_to_identify(remote::Engine engine) {
    return remote::has_containers(engine) ? std::chrono::seconds(60) : image_stall_limit;
  }

  // Hosts that imported one archive have different ids for the same content.
  void identify(ShellHost& host) const {
    const auto result = run(*host.connection, {.text = scripts(host).identify},
                            time_to_identify(host.probe.runtime.engine));
    if (result.status != 0) return;
    const auto answer = remote::trimmed(result.out);
    auto& facts = host.probe.facts;
    facts["image" + suffix_] = image_;
    facts["image_id" + suffix_] = answer.substr(0, answer.find(' '));
    facts["image_content" + suffix_] = remote::digest(answer.substr(answer.find(' ') + 1));
  }

  ShellHost* holder() const {
    auto& hosts = cluster_.hosts();
    const auto found =
        std::ranges::find_if(hosts, [&](const ShellHost& m) { return m.connection && has_it(m); });
    return found == hosts.end() ? nullptr : &*found;
  }

  void report_missing() {
    const auto level = holder() != nullptr ? Findings::Level::warning : Findings::Level::error;
    for (const auto& name : lacking()) {
      findings_.add(level, name,
                    fmt::format("image {} is missing; a run will try to pull or copy it", image_));
    }
  }

  void pull() {
    options_.note(fmt::format("pulling {} on {}", image_, fold_hosts(lacking())));
    std::mutex mutex;
    on_those_lacking([&](ShellHost& host, const auto&) {
      const auto result = run(*host.connection, {.text = scripts(host).pull});
      if (result.status == 0) identify(host);
      const std::lock_guard lock(mutex);
      if (result.status != 0) pull_error_ = result.complaint();
    });
  }

  // After a cut it fetches only the rest, if the engine makes the same archive again.
  bool fetch(ShellHost& host, std::optional<remote::ScratchFile>& archive,
             const Reconnecting::TellLeft& tell_left) const {
    auto part = archive_item(archive.value());
    const auto call = [&](const char* name) {
      return remote::script_call("upload/image.sh",
                                 {name, scripts(host).save, std::to_string(part.size)});
    };
    if (part.size > 0 &&
        !run(*host.connection, {.text = call("hash_start")}).out.starts_with(part.sha256)) {
      archive.emplace();
      part.size = 0;
    }
    tell_left(std::numeric_limits<std::uint64_t>::max() - part.size);
    return run(*host.connection, {.text = call("save_from"), .output = &archive.value()}).status ==
           0;
  }

  // Returns where it came from, or nothing.
  std::string save(std::optional<remote::ScratchFile>& archive) {
    if (auto* host = holder()) {
      bool is_saved = false;
      reconnecting_.for_each(findings_, [&](ShellHost& each, const auto& tell_left) {
        if (&each == host) is_saved = fetch(each, archive, tell_left);
      });
      return is_saved ? host->server.name : "";
    }
    const auto local = remote::connect_locally();
    const auto wanted =
        std::ranges::find_if(cluster_.hosts(), [&](const ShellHost& m) { return lacks_it(m); });
    for (const auto engine : {wanted->probe.runtime.engine, remote::Engine::docker}) {
      const auto here = remote::image_scripts(engine, image_);
      if (run(*local, {.text = here.identify}, time_to_identify(engine)).status != 0) continue;
      const auto saved = run(*local, {.text = here.save, .output = &archive.value()});
      return saved.status == 0 ? "this machine" : "";
    }
    return "";
  }

  remote::MirrorItem archive_item(const remote::ScratchFile& archive) const {
    remote::MirrorItem item{.name = "image", .copy = &archive};
    remote::ItemReader reader(item);
    item.sha256 = reader.sha256_up_to(std::numeric_limits<std::uint64_t>::max(), options_.stop);
    item.size = reader.offset();
    return item;
  }

  // The archive goes through a mirror, so that a cut loses nothing. Where the host has no room for
  // that, the engine reads it straight from the connection.
  remote::ScriptResult load(ShellHost& host, const remote::MirrorContent& content,
                            const Reconnecting::TellLeft& tell_left) const {
    const auto& item = content.items.front();
    const auto name = remote::mirror_name({"image " + image_}, host.server.name);
    const auto call = [&](const char* function) {
      return remote::script_call("upload/image.sh",
                                 {function, scripts(host).load, std::to_string(item.size)}) +
             " " + remote::mirror_folder(name);
    };
    try {
      remote::update_mirror(*host.connection, content,
                            {.name = name,
                             .on_start = [&](auto, std::uint64_t bytes) { tell_left(bytes); },
                             .stop = options_.stop});
    } catch (const remote::ConnectionError&) {
      throw;
    } catch (const std::runtime_error&) {
      remote::ItemReader reader(item);
      return run(*host.connection, {.text = call("load_input"),
                                    .input = [&] { return reader.read(item.size); },
                                    .input_size = item.size});
    }
    return run(*host.connection, {.text = call("load_mirrored")});
  }

  void copy() {
    if (lacking().empty()) return;
    std::optional<remote::ScratchFile> archive(std::in_place);
    const auto source = save(archive);
    if (!source.empty()) {
      options_.note(fmt::format("copying {} from {} to {}", image_, source, fold_hosts(lacking())));
    }
    const remote::MirrorContent content({archive_item(archive.value())}, "");
    on_those_lacking([&](ShellHost& host, const auto& tell_left) {
      if (source.empty()) {
        throw std::runtime_error(fmt::format(
            "image {} is missing and cannot be pulled ({}); check its name, or build or "
            "load it on one host",
            image_, pull_error_));
      }
      const auto result = load(host, content, tell_left);
      identify(host);
      if (has_it(host)) return;
      throw std::runtime_error(
          fmt::format("image {} could not be copied from {} ({}); load it there", image_, source,
                      result.complaint()));
    });
  }

  std::string image_;
  std::string suffix_;
  Cluster& cluster_;
  const PreflightOptions& options_;
  Findings& findings_;
  Reconnecting reconnecting_;
  std::string pull_error_;
};

}  // namespace

void provide_images(const Experiment& experiment, Cluster& cluster, const PreflightOptions& options,
                    Findings& findings) {
  std::set<std::string> images;
  for (const auto& host : cluster.hosts()) {
    images.insert(host.images.begin(), host.images.end());
  }
  for (const auto& image : images) {
    ImageSupply(experiment, image, cluster, options, findings).provide();
  }
}

void keep_facts_of_other_images(results::HostFacts& host, const results::HostFacts& earlier) {
  for (const auto& fact : earlier.facts) {
    if (results::image_named_by_fact(fact.first)) host.facts.insert(fact);
  }
}

bool is_image_content_fact(const std::string& key) { return key.starts_with("image_content"); }

}  // namespace sweep
