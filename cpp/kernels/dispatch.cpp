#include <atomic>
#include <vector>
#include <xsimd/xsimd.hpp>

#include "kernels/kernels.hpp"

#define LXC_DECLARE(name)           \
  namespace name {                  \
  extern const Kernels table;       \
  extern const Estimator estimator; \
  }

namespace lxc {

LXC_DECLARE(baseline)
LXC_DECLARE(avx2)
LXC_DECLARE(avx512)
LXC_DECLARE(vnni)
LXC_DECLARE(neon)

namespace {

const std::vector<const Kernels*>& supported() {
  static const auto found = [] {
    std::vector<const Kernels*> list{&baseline::table};
    [[maybe_unused]] const auto cpu = xsimd::available_architectures();
#ifdef LXC_HAS_AVX2
    if (cpu.fma3_avx2) list.push_back(&avx2::table);
#endif
#ifdef LXC_HAS_AVX512
    if (cpu.avx512f) list.push_back(&avx512::table);
#endif
#ifdef LXC_HAS_NEON
    list.push_back(&neon::table);
#endif
    return list;
  }();
  return found;
}

std::atomic<const Kernels*> forced{nullptr};

}  // namespace

const Kernels* supported_kernels(int index) {
  return static_cast<size_t>(index) < supported().size() ? supported()[index] : nullptr;
}

const Kernels& kernels() {
  const Kernels* chosen = forced;
  return chosen ? *chosen : *supported().back();
}

void use_kernels(const Kernels& chosen) { forced = &chosen; }

const Estimator* estimator() {
#ifdef LXC_HAS_AVX2
  if (&kernels() == &baseline::table) return nullptr;
  static const bool has_vnni = xsimd::available_architectures().avx512vnni_bw;
  return has_vnni && &kernels() == &avx512::table ? &vnni::estimator : &avx2::estimator;
#else
  return nullptr;
#endif
}

}  // namespace lxc
