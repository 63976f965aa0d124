#include "bindings/common.hpp"

namespace lxc::bindings {
void bind_text(py::module_) {}
}
