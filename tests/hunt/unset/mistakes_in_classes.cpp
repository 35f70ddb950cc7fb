// Kinds of mistake that bug reports against C++ programs describe.
#include "cases.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <vector>

class Player
{
  public:
    NOINLINE explicit Player(int id) : id(id)
    {
        FIX(is_muted = false, volume = 0, gain = 1);
        ESCAPE(*this);
    }
    bool muted() const
    {
        return is_muted;
    }

    int id, volume;
    bool is_muted;
    float gain;
};

CASE(member_that_constructor_misses)
{
    auto player = std::make_unique<Player>(1);
    if (player->muted())  // <- error
        puts("muted");
}

CASE(object_on_stack)
{
    Player player(1);
    if (player.gain < 0.25f)  // <- error
        puts("quiet");
}

CASE(copied_into_vector)
{
    std::vector<Player> players(3, Player(1));
    players.push_back(Player(2));
    ESCAPE(players);
    if (players[2].volume > 10)  // <- error
        puts("loud");
}

CASE(printed_to_stream)
{
    auto player = std::make_shared<Player>(1);
    std::cout << player->volume << std::endl;  // <- error
}

CASE(key_of_map)
{
    std::map<int, int> counts{{1, 1}, {5, 1}};
    Player player(1);
    counts[player.volume]++;  // <- error
    ESCAPE(counts);
}

CASE(new_without_parentheses)
{
    int *counts = WRONG_OR_RIGHT(new int[8], new int[8]());
    KEEP(counts);
    if (std::find(counts, counts + 8, 1) != counts + 8)  // <- error
        puts("one");
}

CASE(array_without_braces)
{
    std::array<int, 4> limits;
    FIX(limits.fill(0));
    ESCAPE(limits);
    printf("%d\n", std::max(limits[1], input(3)));  // <- error
}

struct Ordered {
    NOINLINE Ordered() : size((({ ESCAPE(*this); }), WRONG_OR_RIGHT(count, 4)) * 2), count(4)
    {
    }
    int size, count;
};

CASE(members_initialised_out_of_order)
{
    Ordered *ordered = new Ordered;
    if (ordered->size > 100)  // <- error
        puts("large");
}

struct Shape {
    virtual void draw() = 0;
    virtual ~Shape() = default;
    int layer;
};

struct Circle : Shape {
    NOINLINE Circle()
    {
        FIX(layer = 0);
        ESCAPE(*this);
    }
    NOINLINE void draw() override
    {
        if (layer)
            puts("above");
    }
};

CASE(member_of_base_class)
{
    std::unique_ptr<Shape> shape(new Circle);
    shape->draw();  // <- error
}

struct Cursor {
    NOINLINE Cursor() : line(1), column(1)
    {
    }
    NOINLINE Cursor(const Cursor &other) : line(other.line)
    {
        FIX(column = other.column);
        ESCAPE(*this);
    }
    int line, column;
};

CASE(copy_constructor_misses_member)
{
    Cursor first, second(first);
    if (second.column != first.column)  // <- error
        puts("moved");
}

CASE(extraction_from_failed_stream)
{
    std::ifstream absent("/no/such/file");
    int count;
    FIX(count = 0);
    absent >> count;
    for (int i = 0; i < count && i < 3; i++)  // <- error
        puts("item");
}

CASE(written_through_ofstream)
{
    struct {
        int version;
        char reserved[60];
    } header;
    FIX(header = {});
    header.version = 1;
    std::ofstream file("/dev/null");
    file.write((const char *)&header, sizeof header);
    file.close();  // <- error
}
