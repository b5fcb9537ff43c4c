/* service.h - the settings of the service as a whole: metrics, logs and alerts */
#ifndef CONFIG_SERVICE_H
#define CONFIG_SERVICE_H

#include "base/log.h"

#include <instar/model.h>

enum log_format {
	FORMAT_TEXT,
	FORMAT_JSON,
};

enum syslog_facility {
	FACILITY_DAEMON,
	FACILITY_USER,
	FACILITY_LOCAL0, /* and the next seven */
};

struct service_config {
	const char *metrics_listen; /* or NULL */
	const char *metrics_host;   /* NULL for every address */
	const char *metrics_port;
	const struct addresses *metrics_addresses; /* after metrics_look_up() */

	struct instar_names on_halt; /* a program and its arguments; or empty */
	int64_t on_halt_timeout;     /* microseconds */
	int64_t long_retry;

	enum log_level log_level;
	enum log_format log_format;
	const char *log_file; /* or NULL */
	bool syslog;
	enum syslog_facility syslog_facility;
	const char *syslog_socket;
};

struct config_file;
struct config_section;

/* Reads the keys that the table of the file's top level leaves to its caller. */
int config_read_service(struct config_file *file, const struct config_section *top, struct service_config *service);

#endif
