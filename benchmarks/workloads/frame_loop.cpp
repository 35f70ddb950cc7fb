// A game's frame loop: particles come and go, a grid and a draw list are rebuilt every frame, and
// a second thread mixes audio all the while.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

struct Particle {
    float x, y, dx, dy;
    int frames_left;
    std::string sprite;
};

struct DrawCall {
    float depth;
    std::string sprite;
};

using Particles = std::vector<std::unique_ptr<Particle>>;

static void spawn(Particles &particles, std::minstd_rand &random)
{
    std::uniform_real_distribution<float> unit(-1, 1);
    while (particles.size() < 2000)
        particles.emplace_back(new Particle{300 * unit(random), 300 * unit(random), unit(random),
                                            unit(random), int(20 + random() % 60),
                                            "textures/spark_" + std::to_string(random() % 32)});
}

static void simulate(Particles &particles)
{
    std::unordered_map<int, std::vector<Particle *>> grid;
    for (auto &each : particles)
        grid[int(std::floor(each->x / 40)) * 1000 + int(std::floor(each->y / 40))].push_back(
            each.get());
    for (auto &cell : grid)
        for (Particle *a : cell.second)
            for (Particle *b : cell.second) {
                float push = 0.01f / (1 + std::hypot(a->x - b->x, a->y - b->y));
                a->dx += (a->x - b->x) * push;
                a->dy += (a->y - b->y) * push;
            }
    for (auto &each : particles) {
        each->x += each->dx;
        each->y += each->dy;
    }
    auto expired = [](auto &each) { return --each->frames_left == 0; };
    particles.erase(std::remove_if(particles.begin(), particles.end(), expired), particles.end());
}

static size_t draw(const Particles &particles)
{
    std::vector<DrawCall> calls;
    for (auto &each : particles)
        if (std::abs(each->x) < 200 && std::abs(each->y) < 150)
            calls.push_back({each->y, each->sprite});
    std::sort(calls.begin(), calls.end(), [](auto &a, auto &b) { return a.depth < b.depth; });
    return calls.size();
}

int main(int argc, char **argv)
{
    std::atomic<bool> playing{true};
    std::thread audio([&] {
        for (volatile float phase = 0; playing;)
            phase = std::sin(phase + 1);
    });
    Particles particles;
    std::minstd_rand random;
    size_t drawn = 0;
    for (int frames = argc > 1 ? std::stoi(argv[1]) : 1000; frames > 0; frames--) {
        spawn(particles, random);
        simulate(particles);
        drawn += draw(particles);
    }
    playing = false;
    audio.join();
    std::printf("%zu\n", drawn);
}
