// Throws in the way that its first argument names. With --fixed, all is caught.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

struct Tagged {
    virtual ~Tagged() = default;
    long tag = 1;
};

struct Mixed : Tagged, virtual std::exception {
    std::string text = "two bases";
    const char *what() const noexcept override
    {
        return text.c_str();
    }
};

struct Plain {
};

static void parse()
{
    throw std::runtime_error("no stop \x1b[1m12");  // <- thrown
}

static void promise_not_to_throw() noexcept
{
    std::string needs_cleaning(100, 'x');
    parse();
}

static void run(const std::string &how)
{
    if (how == "directly")
        parse();
    std::exception_ptr kept;
    try {
        parse();
    } catch (...) {
        if (how == "again")
            throw;  // <- again
        if (how == "gives_up")
            abort();
        kept = std::current_exception();
    }
    std::rethrow_exception(kept);  // <- later
}

template <typename Function> static void ignoring(Function function)
{
    try {
        function();
    } catch (...) {
    }
}

int main(int count, char **arguments)
{
    std::string how = arguments[1];
    if (how == "kinds") {
        ignoring([] { run("again"); });
        ignoring([] { throw Mixed(); });                 // <- mixed
        ignoring([] { throw Plain(); });                 // <- plain
        ignoring([] { throw -7; });                      // <- number
        ignoring([] { throw "a literal"; });             // <- literal
        ignoring([] { std::vector<int>().at(3) = 1; });  // <- library
    } else if (count > 2) {
        ignoring([] { run("later"); });
    } else if (how == "noexcept") {
        promise_not_to_throw();
    } else if (how == "thread") {
        std::thread(parse).join();
    } else {
        run(how);
    }
    puts("done");
}
