#include "bindings/common.hpp"

namespace lxc::bindings {
void bind_serve(py::module_) {}
}
