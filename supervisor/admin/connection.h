/* connection.h - one client of the admin socket: its lines, its command in hand, and what it has yet to read */
#ifndef CONNECTION_H
#define CONNECTION_H

#include "admin/admin.h"

struct connection {
	struct admin *admin;
	struct connection *next;
	ev_io watcher;
	struct instar_buffer input;
	struct instar_buffer output;
	size_t sent;
	bool has_finished; /* sending */
	bool is_broken;
	bool is_pending; /* its command is */
	struct request request;
	int64_t heard_at;  /* when it came, or last had a command started; by the steady clock */
	int64_t served_at; /* likewise, but 0 until its first */
};

void connection_read(struct connection *connection);
bool connection_has_command(const struct connection *connection); /* that could start now */
/* Starts that command. Unless it `may_wait`, one that would wait for as long as the client likes is refused. */
void connection_start(struct connection *connection, struct service *service, bool may_wait);
bool connection_check(struct connection *connection); /* returns whether a pending command has ended */
void connection_notice_hang_up(struct connection *connection);
/* Sends what it takes, and watches for what it can use. Returns false once it is done with. */
bool connection_tend(struct connection *connection, struct ev_loop *loop);
void connection_close(struct connection *connection, struct ev_loop *loop);

#endif
