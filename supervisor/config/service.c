/* service.c - the settings of the service as a whole that have a syntax of their own */
#include "config/service.h"

#include "config/section.h"

#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#define SPACES " \t\r\n"

static bool is_port(const char *text)
{
	long number = strtol(text, NULL, 10);

	return !text[strspn(text, "0123456789")] && number > 0 && number <= UINT16_MAX;
}

/* HOST:PORT, [IPV6]:PORT, or for every address :PORT or *:PORT. */
static bool split_address(struct instar_arena *arena, const char *address, struct service_config *service)
{
	const char *colon = strrchr(address, ':');

	if (!colon || !is_port(colon + 1))
		return false;
	size_t length = (size_t)(colon - address);
	bool is_bracketed = address[0] == '[' && length > 2 && colon[-1] == ']';
	const char *host = is_bracketed ? instar_arena_bytes(arena, address + 1, length - 2)
					: instar_arena_bytes(arena, address, length);
	service->metrics_host = host[0] && !instar_same(host, "*") ? host : NULL;
	service->metrics_port = colon + 1;
	return !strpbrk(host, is_bracketed ? "[]/@" SPACES : "[]/@:" SPACES);
}

static int read_address(struct config_file *file, const struct config_node *node, struct service_config *service)
{
	const char *text;

	if (config_value_text(file, "metrics_listen", node, &text) < 0)
		return -1;
	text += strspn(text, SPACES);
	size_t length = strlen(text);
	while (strchr(SPACES, text[length - 1]))
		length--;
	service->metrics_listen = instar_arena_bytes(file->arena, text, length);
	if (split_address(file->arena, service->metrics_listen, service))
		return 0;
	return config_fail(file, node->line,
		"metrics_listen must be HOST:PORT, such as 127.0.0.1:9187 or \"[::1]:9187\", not %s",
		config_node_shown(file, node));
}

static int read_command(struct config_file *file, const struct config_node *node, struct instar_names *command)
{
	if (config_value_list(file, "on_halt", node, command) < 0)
		return -1;
	if (node->kind == CONFIG_SCALAR && strpbrk(node->text, SPACES))
		return config_fail(
			file, node->line, "on_halt is run with no shell; write a list, as [program, argument]");
	if (!command->count || !strchr(command->items[0], '/'))
		return 0;
	return config_value_path(
		file, "on_halt", node->kind == CONFIG_SCALAR ? node : node->entries[0].value, &command->items[0]);
}

static int read_log_settings(struct config_file *file, const struct config_section *top, struct service_config *service)
{
	const struct config_node *socket = config_section_value(file, top, "syslog_socket", NULL);
	struct instar_names levels = config_choices(log_level_names);
	unsigned level;

	if (socket && strlen(service->syslog_socket) >= sizeof(((struct sockaddr_un *)NULL)->sun_path))
		return config_fail(file, socket->line, "syslog_socket is too long for the path of a socket");
	if (config_value_choice(
		    file, "log_level", config_section_value(file, top, "log_level", "info"), &levels, &level) < 0)
		return -1;
	service->log_level = (enum log_level)level;
	return 0;
}

int config_read_service(struct config_file *file, const struct config_section *top, struct service_config *service)
{
	const struct config_node *address = config_section_value(file, top, "metrics_listen", NULL);
	const struct config_node *command = config_section_value(file, top, "on_halt", NULL);

	if (address && read_address(file, address, service) < 0)
		return -1;
	if (command && read_command(file, command, &service->on_halt) < 0)
		return -1;
	return read_log_settings(file, top, service);
}
