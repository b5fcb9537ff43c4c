/* log.c - the way of a line from a worker to the service's log */
#include "base/log.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

static struct instar_buffer taken;

static void take(const struct log_entry *entry)
{
	log_put_text(&taken, entry);
	instar_buffer_char(&taken, '\n');
}

static void a_worker_keeps_its_levels(void **state)
{
	static const char stray[] = "NOTICE: one\ntwo\n";
	char packet[LONGEST_LOG_MESSAGE];
	int own_stderr = dup(STDERR_FILENO);
	int ends[2];

	(void)state;
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	dup2(ends[1], STDERR_FILENO);
	log_forward();
	log_line(LEVEL_ERROR, "shop", "table a\nb\x1E is gone");
	log_line(LEVEL_DEBUG, NULL, "%s", "100%s");
	ssize_t written = write(STDERR_FILENO, stray, sizeof(stray) - 1);
	dup2(own_stderr, STDERR_FILENO);
	assert_true(written > 0);

	log_divert(take, ends[1]);
	for (ssize_t got; (got = recv(ends[0], packet, sizeof(packet) - 1, MSG_DONTWAIT)) > 0;) {
		packet[got] = '\0';
		log_take_packet(packet);
	}
	assert_string_equal(instar_buffer_text(&taken),
		"error: shop: table a b  is gone\ndebug: 100%s\n"
		"warning: a worker has printed: NOTICE: one\nwarning: a worker has printed: two\n");
	instar_buffer_free(&taken);
}

static void a_command_does_not_run_into_the_next_reason(void **state)
{
	struct instar_buffer line = { 0 };

	(void)state;
	log_put_sentences(&line, "run: instar resume shop\ntarget a: gone.\ntarget b");
	assert_string_equal(instar_buffer_text(&line), "run: instar resume shop. target a: gone. target b");
	instar_buffer_free(&line);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_worker_keeps_its_levels),
		cmocka_unit_test(a_command_does_not_run_into_the_next_reason),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
