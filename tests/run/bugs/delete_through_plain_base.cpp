// finding: new-delete-type-mismatch, size 40, offset 0
// without guards: exact
#include "testing.h"

struct Header {
    long type;
};

struct Packet : Header {
    long body[4];
};

int main()
{
    Packet *packet = new Packet;  // <- allocated
    KEEP(packet);
    Header *header = WRONG_OR_RIGHT(packet, nullptr);
    delete header;  // <- error
    delete packet;
    return done();
}
