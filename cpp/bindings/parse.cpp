#include "bindings/common.hpp"

namespace lxc::bindings {
void bind_parse(py::module_) {}
}
