// finding: new-delete-type-mismatch, size 128, offset 0
// without guards: exact
#include "testing.h"

struct Row {
    char cells[128];
};

struct alignas(128) AlignedRow : Row {
};

int main()
{
    AlignedRow *aligned = new AlignedRow;  // <- allocated
    KEEP(aligned);
    Row *row = WRONG_OR_RIGHT(aligned, nullptr);
    delete row;  // <- error
    delete aligned;
    return done();
}
