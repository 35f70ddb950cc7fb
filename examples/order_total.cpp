// Adds up an order. A handler far from the mistake swallows the exception that tells of it.
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

static const std::map<std::string, int> cents = {{"coffee", 350}, {"bagel", 275}};

static int price_of(const std::string &item)
{
    return cents.at(item);
}

static int total_of(const std::vector<std::string> &order)
{
    int total = 0;
    for (const auto &item : order)
        total += price_of(item);
    return total;
}

int main()
{
    try {
        std::printf("%d cents\n", total_of({"coffee", "bagel ", "coffee"}));
    } catch (const std::exception &) {
        std::puts("sorry, something went wrong");
    }
}
