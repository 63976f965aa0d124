// Workspaces that outlive a call, so that the next one finds them warm.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace lxc {

// Safe to call from many threads. A workspace whose user throws is simply not given back.
template <class Workspace>
class Pool {
 public:
  std::unique_ptr<Workspace> take() {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock || idle_.empty()) return std::make_unique<Workspace>();
    auto work = std::move(idle_.back());
    idle_.pop_back();
    return work;
  }

  void give(std::unique_ptr<Workspace> work) {
    if (const std::unique_lock lock(lock_, std::try_to_lock); lock)
      idle_.push_back(std::move(work));
  }

 private:
  std::mutex lock_;  // never waited for: in a forked child it may belong to a thread that is gone
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace lxc
