#include <nanobind/nanobind.h>
#include <vector>

static int last(bool fixed)
{
    std::vector<int> values(4);
    return values.data()[4 - fixed];
}

NB_MODULE(with_nanobind, module)
{
    module.def("last", &last);
}
