/* admin.c - fuzz the admin socket: the input is all that a client sends, to a service with no pipelines */
#include "admin/connection.h"
#include "fuzz.h"

#include <stdlib.h>
#include <unistd.h>

enum status __wrap_serve_reload(struct request *request);
enum status __wrap_serve_plugins(struct request *request);

/* These two would start processes. */
enum status __wrap_serve_reload(struct request *request)
{
	(void)request;
	return STATUS_DONE;
}

enum status __wrap_serve_plugins(struct request *request)
{
	(void)request;
	return STATUS_DONE;
}

static bool parse(struct instar_arena *arena, const char *line, struct invocation *invocation)
{
	struct instar_names words;
	struct instar_error err;

	return words_split(arena, line, &words, &err) == 0 &&
		commands_parse(words.items, words.count, invocation, &err) == 0;
}

/* The service hands a command to its errand as a line, which must mean the same. */
static void pass_on(const char *bytes, size_t length)
{
	struct instar_arena arena = { 0 };
	struct instar_buffer line = { 0 };
	struct invocation sent;
	struct invocation received;

	if (parse(&arena, instar_arena_bytes(&arena, bytes, length), &sent)) {
		const char *position = sent.options[OPTION_AT];

		FUZZ_REQUIRE(!position || instar_position_compare(position, position) == 0);
		commands_put_invocation(&line, &sent);
		line.length--;
		FUZZ_REQUIRE(!strchr(instar_buffer_text(&line), '\n'));
		FUZZ_REQUIRE(parse(&arena, line.data, &received) && received.command == sent.command);
		for (size_t i = 0; i < MOST_ARGUMENTS; i++)
			FUZZ_REQUIRE(instar_same(sent.arguments[i], received.arguments[i]));
		for (size_t i = 0; i < OPTION_CONFIG; i++)
			FUZZ_REQUIRE(i == OPTION_TIMEOUT || instar_same(sent.options[i], received.options[i]));
	}
	instar_buffer_free(&line);
	instar_arena_free(&arena);
}

/* An error is one line, whatever it quotes. */
static void take_answer(struct instar_buffer *output)
{
	const char *answer = instar_buffer_text(output);

	if (strncmp(answer, "ERR ", strlen("ERR ")) == 0) {
		FUZZ_REQUIRE(strchr(answer, '\n') == answer + output->length - 1);
		if (!strstr(answer, "there is no pipeline"))
			fuzz_refuse(answer);
	}
	instar_buffer_free(output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct service service = { .is_down = true };
	struct connection connection = { .watcher.fd = fuzz_file(data, size) };
	struct fuzz_input input = { (const char *)data, size };
	size_t length;

	while (!connection.has_finished) {
		connection_read(&connection);
		while (connection_has_command(&connection)) {
			connection_start(&connection, &service, true);
			take_answer(&connection.output);
		}
		FUZZ_REQUIRE(!connection.is_pending && !connection.is_broken);
	}
	instar_buffer_free(&connection.input);
	close(connection.watcher.fd);
	for (char *line; (line = fuzz_take_piece(&input, "\n", &length)); free(line))
		pass_on(line, length);
	return 0;
}
