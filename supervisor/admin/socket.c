/* socket.c - clients of the admin socket: one command a line, each answered in turn, and nobody waited for */
#include "admin/admin.h"

#include "base/log.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define TICK_SECONDS 0.05

enum {
	LONGEST_LINE = 16384,
	MOST_CLIENTS = 256,
};

struct client {
	struct admin *admin;
	struct client *next;
	ev_io watcher;
	struct instar_buffer input;
	struct instar_buffer output;
	size_t sent;
	bool has_finished; /* sending */
	bool is_broken;
	bool is_pending;
	struct request request;
};

struct admin {
	struct service *service;
	ev_io listener;
	ev_timer tick; /* while a command waits, for its deadline */
	struct client *clients;
	size_t client_count;
};

static void end_reply(struct client *client, enum status status)
{
	if (status == STATUS_DONE) {
		instar_buffer_put(&client->output, "OK\n");
	} else {
		instar_buffer_printf(&client->output, "ERR %d ", status);
		log_put_error(&client->output, &client->request.err);
		instar_buffer_char(&client->output, '\n');
	}
	request_end(&client->request);
	client->is_pending = false;
}

/* Returns false if no whole line has come. */
static bool take_line(struct client *client)
{
	struct instar_buffer *input = &client->input;
	const char *newline = input->length ? memchr(input->data, '\n', input->length) : NULL;
	size_t length = newline ? (size_t)(newline - input->data) : input->length;
	size_t used = length + (newline != NULL);

	if (!newline && length < LONGEST_LINE && !(client->has_finished && length))
		return false;
	client->request = (struct request){ .service = client->admin->service, .output = &client->output };
	const char *line = instar_arena_bytes(&client->request.arena, input->data, length);
	input->length -= used;
	memmove(input->data, input->data + used, input->length);

	enum status status;
	if (length >= LONGEST_LINE) {
		status = request_fail(
			&client->request, STATUS_USAGE, "a line may be %d bytes long at most", LONGEST_LINE - 1);
		client->has_finished = true;
		input->length = 0;
	} else if (strlen(line) != length) {
		status = request_fail(&client->request, STATUS_USAGE, "the line holds a NUL byte");
	} else if (!line[strspn(line, " \t\r")]) {
		request_end(&client->request);
		return true;
	} else {
		status = request_start(&client->request, line);
	}
	client->is_pending = true;
	if (status != STATUS_PENDING)
		end_reply(client, status);
	return true;
}

static void send_output(struct client *client)
{
	while (client->sent < client->output.length && !client->is_broken) {
		ssize_t sent = send(client->watcher.fd, client->output.data + client->sent,
			client->output.length - client->sent, MSG_NOSIGNAL);

		if (sent < 0 && errno == EAGAIN)
			return;
		client->is_broken = sent < 0 && errno != EINTR;
		client->sent += sent > 0 ? (size_t)sent : 0;
	}
	instar_buffer_clear(&client->output);
	client->sent = 0;
}

static bool has_hung_up(const struct client *client)
{
	struct pollfd watched = { .fd = client->watcher.fd };

	return poll(&watched, 1, 0) > 0;
}

/* A client that does not read its answers gets no more of them. Returns false once it is done with. */
static bool serve(struct client *client, bool *has_acted)
{
	struct ev_loop *loop = client->admin->service->loop;

	if (client->is_pending) {
		enum status status = request_check(&client->request);

		if (status != STATUS_PENDING)
			end_reply(client, status);
		*has_acted |= status != STATUS_PENDING;
	}
	for (send_output(client); !client->is_pending && !client->output.length && take_line(client);
		send_output(client))
		*has_acted = true;

	bool is_idle = !client->is_pending && !client->output.length;
	if (client->is_broken || (client->has_finished && (is_idle || has_hung_up(client))))
		return false;
	int events = (client->output.length ? EV_WRITE : 0) |
		(!client->has_finished && client->input.length < LONGEST_LINE ? EV_READ : 0);
	if (events != (client->watcher.events & (EV_READ | EV_WRITE)) || !ev_is_active(&client->watcher)) {
		ev_io_stop(loop, &client->watcher);
		ev_io_set(&client->watcher, client->watcher.fd, events);
		if (events)
			ev_io_start(loop, &client->watcher);
	}
	return true;
}

static void drop_client(struct client *client)
{
	ev_io_stop(client->admin->service->loop, &client->watcher);
	close(client->watcher.fd);
	client->admin->client_count--;
	request_end(&client->request);
	instar_buffer_free(&client->input);
	instar_buffer_free(&client->output);
	free(client);
}

void admin_settle(struct admin *admin)
{
	bool any_pending = false;
	bool has_acted = false;

	for (struct client **link = &admin->clients; *link;) {
		struct client *client = *link;

		if (serve(client, &has_acted)) {
			any_pending |= client->is_pending;
			link = &client->next;
			continue;
		}
		*link = client->next;
		drop_client(client);
	}
	if (any_pending)
		ev_timer_start(admin->service->loop, &admin->tick);
	else
		ev_timer_stop(admin->service->loop, &admin->tick);
	/* What a command has set in motion is carried out in the next turn of the loop. */
	if (has_acted)
		ev_feed_event(admin->service->loop, &admin->tick, EV_TIMER);
}

bool admin_is_waiting(const struct admin *admin, const struct pipeline *pipeline)
{
	for (const struct client *client = admin->clients; client; client = client->next) {
		if (client->is_pending && client->request.serial && client->request.pipeline == pipeline)
			return true;
	}
	return false;
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
	(void)timer;
	(void)events;
	service_settle(ev_userdata(loop));
}

static void on_client(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct client *client = watcher->data;

	if (events & EV_READ) {
		ssize_t got = read(watcher->fd, instar_buffer_reserve(&client->input, LONGEST_LINE), LONGEST_LINE);

		client->input.length += got > 0 ? (size_t)got : 0;
		client->has_finished |= got == 0;
		client->is_broken |= got < 0 && errno != EAGAIN && errno != EINTR;
	}
	service_settle(ev_userdata(loop));
}

/* Silent clients must not lock others out, so the oldest that waits for no answer makes room. */
static void make_room(struct admin *admin)
{
	struct client *oldest = NULL;

	for (struct client *client = admin->clients; client; client = client->next)
		oldest = client->is_pending ? oldest : client;
	if (oldest)
		oldest->is_broken = true;
	admin_settle(admin);
}

static void on_connection(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct admin *admin = watcher->data;
	int fd = accept4(watcher->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	(void)events;
	if (fd >= 0 && admin->client_count >= MOST_CLIENTS)
		make_room(admin);
	if (fd >= 0 && admin->client_count >= MOST_CLIENTS)
		close(fd);
	if (fd < 0 || admin->client_count >= MOST_CLIENTS)
		return;
	struct client *client = instar_zalloc(sizeof(*client));
	client->admin = admin;
	client->next = admin->clients;
	admin->clients = client;
	admin->client_count++;
	ev_io_init(&client->watcher, on_client, fd, EV_READ);
	client->watcher.data = client;
	ev_io_start(loop, &client->watcher);
}

int admin_open(struct service *service, struct instar_error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = ADMIN_SOCKET };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	unlink(ADMIN_SOCKET);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
		chmod(ADMIN_SOCKET, S_IRUSR | S_IWUSR) < 0 || listen(fd, MOST_CLIENTS) < 0) {
		instar_fail_errno(err, "cannot listen on %s/" ADMIN_SOCKET, service->state_dir);
		if (fd >= 0)
			close(fd);
		return -1;
	}
	struct admin *admin = instar_zalloc(sizeof(*admin));
	admin->service = service;
	ev_timer_init(&admin->tick, on_tick, TICK_SECONDS, TICK_SECONDS);
	ev_io_init(&admin->listener, on_connection, fd, EV_READ);
	admin->listener.data = admin;
	ev_io_start(service->loop, &admin->listener);
	service->admin = admin;
	return 0;
}

void admin_close(struct admin *admin)
{
	if (!admin)
		return;
	while (admin->clients) {
		struct client *client = admin->clients;

		admin->clients = client->next;
		drop_client(client);
	}
	ev_timer_stop(admin->service->loop, &admin->tick);
	ev_io_stop(admin->service->loop, &admin->listener);
	close(admin->listener.fd);
	unlink(ADMIN_SOCKET);
	free(admin);
}
