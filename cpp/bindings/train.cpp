#include "bindings/common.hpp"

namespace lxc::bindings {
void bind_train(py::module_) {}
}
