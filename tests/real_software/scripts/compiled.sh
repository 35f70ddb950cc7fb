# needs: g++ clang++
# What both compilers make of one program, in many ways.
cat >mixed.cpp <<'END'
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

static unsigned long step(unsigned long state, const std::vector<unsigned char> &code, size_t at)
{
    switch (code[at] % 9) {
    case 0: state += at; [[fallthrough]];
    case 1: return state * 31;
    case 2: return state ^ code[at / 2];
    case 3: return (unsigned __int128)state * 0x9e3779b97f4a7c15 >> 64;
    case 4: return state < 1000 ? state + code[0] : state / 7;
    case 5: throw std::out_of_range(std::to_string(state));
    case 6: return state << 9 | state >> 55;
    default: return state + 0xdb;
    }
}

int main()
{
    unsigned long sum = 1;
    std::map<std::string, std::variant<int, std::string>> names;
    for (size_t size = 1; size < 300; size++) {
        std::vector<unsigned char> code(size);
        std::vector<float> weights(size);
        for (size_t i = 0; i < size; i++)
            weights[i] = code[i] = (sum = sum * 6364136223846793005 + 1) >> 40 | (i % 5 ? 0 : 0xdb);
        for (size_t i = 0; i < size; i++)
            if (code[i] > 100)
                weights[i] = -weights[i];
        for (size_t i = 0; i < size; i++) {
            try {
                sum = step(sum, code, i);
            } catch (const std::exception &error) {
                names[error.what()] = std::string(code.begin(), code.begin() + i);
            }
        }
        std::sort(weights.begin(), weights.end(), std::greater<>());
        sum += std::accumulate(code.begin(), code.end(), 0UL) + (long)weights[size / 2];
    }
    std::printf("%lu %zu\n", sum, names.size());
}
END
for compiler in g++ clang++; do
    for flags in -O0 "-O1 -fno-pie -no-pie" "-Os -fcf-protection=full" "-O2 -flto" \
        "-O2 -fno-pie -no-pie -fcf-protection=full" "-O3 -march=native" "-O3 -march=native -flto"; do
        # shellcheck disable=SC2086
        $compiler -std=c++17 $flags mixed.cpp -o mixed
        ./mixed
    done
done
