/* pipeline.h - read `pipelines` and what is under it */
#ifndef CONFIG_PIPELINE_H
#define CONFIG_PIPELINE_H

#include "config/connector.h"

int config_read_pipelines(struct config_file *file, struct config_connectors *connectors,
	const struct config_node *pipelines, struct config *config);

#endif
