#include <pybind11/pybind11.h>

static int last(bool fixed)
{
    std::vector<int> values(4);
    return values.data()[4 - fixed];
}

PYBIND11_MODULE(with_pybind11, module)
{
    module.def("last", &last);
    [[maybe_unused]] int *volatile once = new int[7];  // no leak
    module.def("lose", [](bool fixed) {
        int *volatile values = new int[5];
        if (fixed)
            delete[] values;
    });
}
