// Parses, indexes and dumps 5,000 records: json_round_trip ROUNDS
#include <cstdio>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>

using nlohmann::json;

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 40;
    json records = json::array();
    for (int i = 0; i < 5000; i++)
        records.push_back({{"id", i},
                           {"name", "customer number " + std::to_string(i * 7919)},
                           {"tags", {"a", "bb", "ccc"}},
                           {"pos", {{"x", i * 0.5}, {"y", i * 1.5}}}});
    std::string text = records.dump();
    size_t total = 0;
    for (int round = 0; round < rounds; round++) {
        json parsed = json::parse(text);
        std::map<std::string, int> names;
        for (auto &record : parsed)
            names[record["name"]]++;
        total += names.size() + parsed.dump().size();
    }
    printf("%zu\n", total);
}
