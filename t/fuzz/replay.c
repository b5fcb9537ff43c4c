/* replay.c - run a fuzz target on files, with no fuzzer, and print TAP: TARGET [FILE...]
 *
 * With no file it takes the target's corpus. There, an input that has shown a fault is called fault-*. Any other is
 * a seed and must be accepted, so that a seed which no longer reaches deep is noticed. */
#include "fuzz.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define MOST_MEGABYTES 512
#define SPELLED(number) #number
#define ASAN_LIMITS(megabytes) "hard_rss_limit_mb=" SPELLED(megabytes) ":max_allocation_size_mb=" SPELLED(megabytes)

enum {
	MOST_CPU_SECONDS = 60,
	READ_SIZE = 1 << 16,
};

/* ASan reserves terabytes of addresses, so it keeps the cap itself. */
extern void __asan_init(void) __attribute__((weak));
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return ASAN_LIMITS(MOST_MEGABYTES) ":quarantine_size_mb=16";
}

static void cap_resources(void)
{
	rlim_t bytes = (rlim_t)MOST_MEGABYTES << 20;

	FUZZ_REQUIRE(__asan_init || setrlimit(RLIMIT_AS, &(struct rlimit){ bytes, bytes }) == 0);
	FUZZ_REQUIRE(setrlimit(RLIMIT_CPU, &(struct rlimit){ MOST_CPU_SECONDS, MOST_CPU_SECONDS }) == 0);
}

static char *read_input(const char *path, size_t *size)
{
	struct instar_buffer bytes = { 0 };
	FILE *file = fopen(path, "rb");

	FUZZ_REQUIRE(file);
	while (!feof(file) && !ferror(file))
		bytes.length += fread(instar_buffer_reserve(&bytes, READ_SIZE), 1, READ_SIZE, file);
	FUZZ_REQUIRE(!ferror(file) && fclose(file) == 0);
	*size = bytes.length;
	return instar_resize(bytes.data, bytes.length);
}

static bool replay(size_t number, const char *path)
{
	size_t size;
	char *input = read_input(path, &size);

	fuzz_refusal[0] = '\0';
	LLVMFuzzerTestOneInput((const uint8_t *)input, size);
	free(input);
	bool is_ok = !fuzz_refusal[0] || strncmp(basename(path), "fault-", strlen("fault-")) == 0;
	printf("%s %zu - %s\n", is_ok ? "ok" : "not ok", number, path);
	for (char *c = fuzz_refusal; *c; c++) {
		if (*c < ' ' || *c > '~')
			*c = '?';
	}
	if (fuzz_refusal[0])
		printf("# refused: %s\n", fuzz_refusal);
	return is_ok;
}

int main(int argc, char **argv)
{
	char pattern[256];
	glob_t corpus = { 0 };
	bool is_ok = true;

	setvbuf(stdout, NULL, _IOLBF, 0);
	cap_resources();
	snprintf(pattern, sizeof(pattern), "t/fuzz/corpus/%s/*", program_invocation_short_name);
	FUZZ_REQUIRE(argc > 1 || glob(pattern, 0, NULL, &corpus) == 0);
	size_t count = argc > 1 ? (size_t)argc - 1 : corpus.gl_pathc;
	printf("1..%zu\n", count);
	for (size_t i = 0; i < count; i++)
		is_ok &= replay(i + 1, argc > 1 ? argv[i + 1] : corpus.gl_pathv[i]);
	globfree(&corpus);
	return is_ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
