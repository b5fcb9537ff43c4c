/* syntax.h - explain why libyaml refused the file */
#ifndef CONFIG_SYNTAX_H
#define CONFIG_SYNTAX_H

#include "config/file.h"

#include <yaml.h>

/* Returns -1. The message quotes nothing from the file, since any line may hold a password. */
int config_fail_syntax(struct config_file *file, const yaml_parser_t *parser, struct instar_buffer *text);

#endif
