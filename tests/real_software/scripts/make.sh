# needs: make gcc ar
for part in 1 2 3; do
    echo "int part$part(void) { return $part; }" >"part$part.c"
done
echo 'int part1(void), part3(void); int main(void) { return part1() + part3() - 4; }' >main.c
cat >Makefile <<'END'
CC = gcc
main: main.o libparts.a
libparts.a: $(patsubst %.c,%.o,$(wildcard part*.c)) ; $(AR) rcs $@ $(sort $^)
END
make -j2 | sort
./main
make
