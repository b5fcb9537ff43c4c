/* service.h - the settings of the service as a whole: metrics, logs and alerts */
#ifndef CONFIG_SERVICE_H
#define CONFIG_SERVICE_H

struct service_config {
	const char *metrics_listen; /* or NULL */
};

#endif
