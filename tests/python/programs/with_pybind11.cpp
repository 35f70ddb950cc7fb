#include <pybind11/pybind11.h>

static int last(bool fixed)
{
    std::vector<int> values(4);
    return values.data()[4 - fixed];
}

PYBIND11_MODULE(with_pybind11, module)
{
    module.def("last", &last);
}
