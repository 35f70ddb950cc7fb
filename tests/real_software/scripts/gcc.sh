# needs: gcc g++
cat >words.cpp <<'END'
#include <cstdio>
#include <map>
int main() {
    std::map<int, int> counts;
    for (int i = 0; i < 100; i++) counts[i * i % 7]++;
    for (auto [rest, count] : counts) std::printf("%d %d\n", rest, count);
}
END
g++ -std=c++17 -O2 -c words.cpp
g++ words.o -o words
cksum words.o
./words
