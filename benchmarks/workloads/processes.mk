# COUNT jobs, each a shell, a preprocessor and a filter: five processes.
all: $(addprefix job,$(shell seq $(COUNT)))

job%:
	echo '#include <errno.h>' | gcc -E -dM -DJOB=$* - | grep -c define
