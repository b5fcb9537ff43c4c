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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_worker_keeps_its_levels),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
