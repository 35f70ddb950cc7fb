#include <cstdlib>
#include <memory>

int main()
{
    auto unique = std::make_unique<int>(1);
    std::unique_ptr<void, void (*)(void *)> with_deleter(malloc(40), free);
    const std::shared_ptr<int[]> shared(new int[100]);
    std::unique_ptr<int> empty;
    throw 1;
}
