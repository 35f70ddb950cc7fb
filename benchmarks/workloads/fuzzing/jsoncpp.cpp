// Parses JSON into a tree of values.
#include <json/json.h>

#include <cstdint>
#include <memory>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    std::unique_ptr<Json::CharReader> reader(Json::CharReaderBuilder().newCharReader());
    // With a terminator, which jsoncpp 1.9.5 may read.
    std::string text(reinterpret_cast<const char *>(data), size);
    Json::Value document;
    std::string errors;
    reader->parse(text.c_str(), text.c_str() + size, &document, &errors);
    return 0;
}
