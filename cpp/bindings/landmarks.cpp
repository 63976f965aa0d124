#include "bindings/common.hpp"

namespace lxc::bindings {
void bind_landmarks(py::module_) {}
}
