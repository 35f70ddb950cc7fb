// Parses JSON, and prints what it parsed.
#include "cJSON.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cJSON *document = cJSON_ParseWithLength((const char *)data, size);
    if (document)
        cJSON_free(cJSON_PrintUnformatted(document));
    cJSON_Delete(document);
    return 0;
}
