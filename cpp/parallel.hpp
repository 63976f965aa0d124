// The one parallel loop of the core.
#pragma once

#include <cstdint>
#include <functional>

namespace lxc {

struct Runner {
  int threads = 1;
  // Called on the calling thread about twenty times a second with the finished share of the
  // current loop. It may throw (Ctrl-C), which stops the loop and reaches the caller.
  std::function<void(double)> poll;
};

// Calls body(begin, end, thread) for consecutive ranges of `grain` items that cover [0, count),
// with thread < runner.threads. The ranges do not depend on the number of threads, so results
// written by index do not either. A range should take well under a second. The first exception
// stops the loop and is rethrown.
void parallel_for(const Runner& runner, int64_t count, int64_t grain,
                  const std::function<void(int64_t, int64_t, int)>& body);

// OpenMP's current limit, which threadpoolctl and OMP_NUM_THREADS set; 0 without OpenMP.
int openmp_thread_limit();

}  // namespace lxc
