/* logging.c - give each entry of the log its form, and hand it to the sinks that are in use */
#include "logging/logging.h"

#include "config/path.h"
#include "logging/sink.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#define RETRY_SECONDS 0.05

enum {
	PACKETS_PER_TURN = 64,
	LAST_TRIES = 20, /* at the end, with a pause between them */
};

static struct {
	struct ev_loop *loop;
	enum log_level level;
	enum log_format format;
	int facility;
	char *path;         /* of the file, or NULL */
	char *default_path; /* or NULL */
	struct sink stream; /* the file, or stderr */
	struct sink syslog;
	uint64_t dropped_lines; /* less those that the sinks still count */
	ev_io children;
	ev_timer retry;
} logging = { .stream.fd = -1, .syslog.fd = -1 };

/* As syslog(3) writes it; that function would block on a full socket. */
static void put_syslog_header(struct instar_buffer *line, enum log_level level)
{
	static const int priorities[] = { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR };
	time_t now = time(NULL);
	struct tm local;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%b %e %T", localtime_r(&now, &local));
	instar_buffer_printf(line, "<%d>%s instar[%d]: ", logging.facility | priorities[level], stamp, getpid());
}

static void add_entry(struct sink *sink, const struct log_entry *entry)
{
	struct instar_buffer line = { 0 };

	if (sink == &logging.syslog)
		put_syslog_header(&line, entry->level);
	else if (logging.format == FORMAT_TEXT)
		log_put_time(&line);
	(logging.format == FORMAT_JSON ? log_put_json : log_put_text)(&line, entry);
	sink_add(sink, &line);
	instar_buffer_free(&line);
}

static bool flush_sink(struct sink *sink)
{
	char message[128];

	if (!sink_flush(sink))
		return false;
	if (!sink->dropped)
		return true;
	snprintf(message, sizeof(message), "%zu lines were dropped, since this log did not take them", sink->dropped);
	logging.dropped_lines += sink->dropped;
	sink->dropped = 0;
	add_entry(sink, &(struct log_entry){ .level = LEVEL_WARNING, .message = message });
	return sink_flush(sink);
}

static bool flush(void)
{
	bool is_done = flush_sink(&logging.stream);

	is_done &= flush_sink(&logging.syslog);
	if (is_done)
		ev_timer_stop(logging.loop, &logging.retry);
	else
		ev_timer_start(logging.loop, &logging.retry);
	return is_done;
}

static void take_entry(const struct log_entry *entry)
{
	if (entry->level < logging.level)
		return;
	if (logging.stream.fd >= 0)
		add_entry(&logging.stream, entry);
	if (logging.syslog.fd >= 0)
		add_entry(&logging.syslog, entry);
	flush();
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
	(void)loop;
	(void)timer;
	(void)events;
	flush();
}

static void on_packets(struct ev_loop *loop, ev_io *watcher, int events)
{
	char packet[LONGEST_LOG_MESSAGE];

	(void)loop;
	(void)events;
	for (int i = 0; i < PACKETS_PER_TURN; i++) {
		ssize_t got = recv(watcher->fd, packet, sizeof(packet) - 1, MSG_DONTWAIT);

		if (got < 0)
			return;
		packet[got] = '\0';
		log_take_packet(packet);
	}
}

/* Made absolute before the service enters its state directory. */
static char *path_from_environment(void)
{
	const char *named = getenv("INSTAR_LOG_FILE");
	struct instar_arena arena = { 0 };
	char folder[PATH_MAX];

	if (!named || !named[0])
		return NULL;
	char *path = instar_strdup(config_path_absolute(&arena, getcwd(folder, sizeof(folder)) ? folder : "/", named));
	instar_arena_free(&arena);
	return path;
}

int logging_open(struct ev_loop *loop, struct instar_error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return instar_fail_errno(err, "cannot make a socket for the log");
	logging.loop = loop;
	logging.level = LEVEL_INFO;
	logging.default_path = path_from_environment();
	sink_use(&logging.stream, sink_open_stderr());
	ev_timer_init(&logging.retry, on_retry, RETRY_SECONDS, RETRY_SECONDS);
	ev_io_init(&logging.children, on_packets, ends[0], EV_READ);
	ev_io_start(loop, &logging.children);
	log_divert(take_entry, ends[1]);
	return 0;
}

void logging_close(void)
{
	if (!logging.loop)
		return;
	on_packets(logging.loop, &logging.children, EV_READ);
	for (int i = 0; i < LAST_TRIES && !flush(); i++)
		ev_sleep(RETRY_SECONDS);
	ev_timer_stop(logging.loop, &logging.retry);
	ev_io_stop(logging.loop, &logging.children);
	close(logging.children.fd);
	close(log_descriptor_for_children());
	log_divert(NULL, STDERR_FILENO);
	sink_use(&logging.stream, -1);
	sink_use(&logging.syslog, -1);
	free(logging.path);
	free(logging.default_path);
}

static const char *file_of(const struct service_config *config)
{
	return config->log_file || config->syslog ? config->log_file : logging.default_path;
}

int logging_prepare(const struct service_config *config, int *fd, struct instar_error *err)
{
	const char *path = file_of(config);

	*fd = path ? sink_open_file(path) : -1;
	return path && *fd < 0 ? instar_fail_errno(err, "cannot open log_file %s", path) : 0;
}

static void use_syslog(const struct service_config *config)
{
	static const int facilities[] = { LOG_DAEMON, LOG_USER, LOG_LOCAL0, LOG_LOCAL1, LOG_LOCAL2, LOG_LOCAL3,
		LOG_LOCAL4, LOG_LOCAL5, LOG_LOCAL6, LOG_LOCAL7 };
	struct sink *sink = &logging.syslog;

	logging.facility = facilities[config->syslog_facility];
	sink->address.sun_family = AF_UNIX;
	snprintf(sink->address.sun_path, sizeof(sink->address.sun_path), "%s", config->syslog_socket);
	sink_use(sink, config->syslog ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1);
}

void logging_configure(const struct service_config *config, int fd)
{
	/* Said where the log has gone so far, since there may be no other place. */
	if (config->syslog && access(config->syslog_socket, W_OK) < 0)
		log_line(LEVEL_WARNING, NULL, "cannot write to syslog_socket %s yet: %s", config->syslog_socket,
			strerror(errno));
	logging.level = config->log_level;
	logging.format = config->log_format;
	free(logging.path);
	logging.path = instar_strdup(file_of(config));
	sink_use(&logging.stream, fd >= 0 || config->syslog ? fd : sink_open_stderr());
	use_syslog(config);
}

void logging_reopen(void)
{
	int fd = logging.path ? sink_open_file(logging.path) : -1;

	if (fd >= 0)
		sink_use(&logging.stream, fd);
	else if (logging.path)
		log_line(LEVEL_ERROR, NULL, "cannot open log_file %s again: %s", logging.path, strerror(errno));
}

uint64_t logging_dropped_lines(void)
{
	return logging.dropped_lines + logging.stream.dropped + logging.syslog.dropped;
}
