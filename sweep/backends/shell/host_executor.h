#pragma once

#include <vector>

#include "sweep/driver/interfaces/executor.h"

namespace sweep {

// The Executor for nodes that each have a remote::Host of their own.
class HostExecutor : public Executor {
 public:
  void add(std::size_t node, remote::Host& host) {
    hosts_.resize(std::max(hosts_.size(), node + 1));
    hosts_[node] = &host;
  }

  void start(const PlannedProcess& process, std::shared_ptr<remote::Output> output) override {
    hosts_[process.node]->start(process.spec, std::move(output));
  }
  void attach(const PlannedProcess& process, std::shared_ptr<remote::Output> output) override {
    hosts_[process.node]->attach(process.spec, std::move(output));
  }
  void stop(const PlannedProcess& process) override {
    hosts_[process.node]->stop(process.spec.key());
  }
  void leave(const PlannedProcess& process) override {
    hosts_[process.node]->leave(process.spec.key());
  }
  void list_ports(std::size_t node) override { hosts_[node]->list_ports(); }
  void release(std::size_t node, const std::string& group) override {
    hosts_[node]->release(group);
  }
  void collect(std::size_t node, const std::string& group,
               const std::filesystem::path& into) override {
    hosts_[node]->collect(group, into);
  }
  void read_clock(std::size_t node, const std::string& group) override {
    hosts_[node]->read_clock(group);
  }
  void deliver(std::size_t node, const std::string& group, const std::string& text) override {
    hosts_[node]->deliver(group, text);
  }

 private:
  std::vector<remote::Host*> hosts_;
};

}  // namespace sweep
