// An album and its photos point at each other with shared_ptr, so neither is ever destroyed.
#include <cstdio>
#include <memory>
#include <vector>

struct Album;

struct Photo {
    std::shared_ptr<Album> album;
    std::vector<char> pixels = std::vector<char>(64 * 1024);
};

struct Album {
    std::shared_ptr<Photo> cover;
};

static void show_album()
{
    auto album = std::make_shared<Album>();
    album->cover = std::make_shared<Photo>();
    album->cover->album = album;
    std::printf("the cover has %zu pixels\n", album->cover->pixels.size());
}

int main()
{
    show_album();
}
