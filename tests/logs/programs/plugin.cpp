#include <stdexcept>
#include <string>
#include <vector>

static int loaded = [] {
    std::vector<int> sizes{3, 5};
    std::string name = "plugin";
    try {
        throw std::length_error("while loading");  // <- loading
    } catch (...) {
    }
    return sizes[0];
}();
