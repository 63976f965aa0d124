#include "parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#if defined(__linux__) && !defined(__clang__)
#include <pthread.h>
#define LXC_LIBGOMP
#endif
#endif

namespace lxc {
namespace {

// Runs work(thread) on a team whose member 0 is the calling thread. `work` does not throw.
void run_team(int threads, const std::function<void(int)>& work) {
#ifdef _OPENMP
#ifdef LXC_LIBGOMP
  // A forked child would wait for ever on the parent's idle team, so disband it before a fork.
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif
#pragma omp parallel num_threads(threads)
  work(omp_get_thread_num());
#else
  std::vector<std::thread> team;
  try {
    for (int thread = 1; thread < threads; ++thread) team.emplace_back(work, thread);
  } catch (const std::exception&) {
    // The system has no more threads to give: those that started share all the work.
  }
  work(0);
  for (std::thread& member : team) member.join();
#endif
}

}  // namespace

void parallel_for(const Runner& runner, int64_t count, int64_t grain,
                  const std::function<void(int64_t, int64_t, int)>& body) {
  using Clock = std::chrono::steady_clock;
  std::atomic<int64_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
  auto polled = Clock::now();
  const auto work = [&](int thread) {
    try {
      for (int64_t begin; !failed && (begin = next.fetch_add(grain)) < count;) {
        body(begin, std::min(begin + grain, count), thread);
        if (thread == 0 && runner.poll && Clock::now() - polled > std::chrono::milliseconds(50)) {
          runner.poll(static_cast<double>(begin) / static_cast<double>(count));
          polled = Clock::now();
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  };
  const auto threads = std::min<int64_t>(runner.threads, (count + grain - 1) / grain);
  if (threads > 1) {
    run_team(static_cast<int>(threads), work);
  } else {
    work(0);
  }
  if (error) std::rethrow_exception(error);
}

int openmp_thread_limit() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 0;
#endif
}

}  // namespace lxc
