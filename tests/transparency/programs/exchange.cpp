// Objects made in one module and deleted in the other. Built as both library and program.
#include <string>

#include "testing.h"

struct Parcel {
    std::string *text = new std::string(100, 'x');
    long *numbers = new long[4];
};

void replace(Parcel &parcel);

static void discard(Parcel &parcel)
{
    delete parcel.text;
    delete[] parcel.numbers;
}

#ifdef LIBRARY
void replace(Parcel &parcel)
{
    parcel.text->append(500, 'y');
    discard(parcel);
    parcel = Parcel();
}
#else
#include "planted.h"

int main()
{
    Parcel parcel;
    replace(parcel);
    parcel.text->append(500, 'z');
    discard(parcel);
    overrun();
    return done();
}
#endif
