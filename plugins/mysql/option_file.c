/* option_file.c - read the address, the account and TLS from a client's option file
 *
 * The library could read it, but would also obey init-command, default-character-set and the like, which change how
 * values arrive. No error quotes a line, since it may hold a password. */
#include "option_file.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define SPACES " \t\v\f\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	LONGEST_FILE = 256 * 1024,
	MOST_FILES = 100, /* with those that are included */
};

struct reading {
	struct instar_arena *arena;
	struct url *options;
	size_t file_count;
};

static int read_file(struct reading *reading, const char *path, struct instar_error *err);

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcasecmp(name, *names) != 0)
		names++;
	return *names != NULL;
}

static char *trimmed(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(SPACES, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, SPACES);
}

static void cut_comment(char *line)
{
	char quote = '\0';

	for (; *line && (quote || *line != '#'); line++) {
		if (quote && *line == '\\' && line[1])
			line++;
		else if (*line == quote)
			quote = '\0';
		else if (!quote && (*line == '\'' || *line == '"'))
			quote = *line;
	}
	*line = '\0';
}

/* In place. */
static const char *unquoted(char *value)
{
	static const char letters[] = "btnrs\"'\\";
	static const char meanings[] = "\b\t\n\r \"'\\";
	size_t length = strlen(value);

	if (length >= 2 && strchr("'\"", value[0]) && value[length - 1] == value[0]) {
		value[length - 1] = '\0';
		value++;
	}
	char *out = value;
	for (const char *in = value; *in; in++) {
		const char *letter = *in == '\\' && in[1] ? strchr(letters, in[1]) : NULL;

		*out++ = *(letter ? &meanings[letter - letters] : in);
		in += letter != NULL;
	}
	*out = '\0';
	return *value ? value : NULL;
}

static int take_option(struct url *options, const char *name, const char *value, struct instar_error *err)
{
	static const char *const unsupported[] = { "ssl-capath", "ssl-crl", "ssl-crlpath", "ssl-fp", "ssl-fplist",
		NULL };
	static const char *const denials[] = { "0", "off", "false", NULL };

	if (is_among(name, unsupported))
		return instar_fail(err, INSTAR_RETRY, "instar cannot check a certificate as %s asks", name);
	if (strcasecmp(name, "ssl-verify-server-cert") == 0 && !(value && is_among(value, denials)))
		options->ssl_mode = SSL_VERIFY_IDENTITY;
	else if (strcasecmp(name, "user") == 0)
		options->user = value;
	else if (strcasecmp(name, "password") == 0)
		options->password = value;
	else if (strcasecmp(name, "host") == 0)
		options->host = value;
	else if (strcasecmp(name, "port") == 0)
		return url_take_port(options, value)
			? 0
			: instar_fail(err, INSTAR_RETRY, "the port is not a number from 1 to 65535");
	else
		return url_take_option(options, name, value, err) < 0 ? -1 : 0;
	return 0;
}

static int read_option(struct url *options, char *line, struct instar_error *err)
{
	cut_comment(line);
	char *value = strchr(line, '=');
	if (value)
		*value++ = '\0';
	char *name = trimmed(line);
	for (char *at = strchr(name, '_'); at; at = strchr(at, '_'))
		*at = '-';
	if (strncasecmp(name, "loose-", strlen("loose-")) == 0)
		name += strlen("loose-");
	return take_option(options, name, value ? unquoted(trimmed(value)) : NULL, err);
}

/* !include FILE | !includedir FOLDER */
static int include(struct reading *reading, char *line, struct instar_error *err)
{
	const char *path = trimmed(line + strcspn(line, SPACES));
	glob_t found = { 0 };
	int rc = 0;

	if (strncmp(line, "!includedir", strlen("!includedir")) != 0)
		return read_file(reading, path, err);
	glob(instar_arena_printf(reading->arena, "%s/*.cnf", path), 0, NULL, &found);
	for (size_t i = 0; rc == 0 && i < found.gl_pathc; i++)
		rc = read_file(reading, found.gl_pathv[i], err);
	globfree(&found);
	return rc;
}

static int read_lines(struct reading *reading, const char *path, char *text, struct instar_error *err)
{
	static const char *const groups[] = { "client", "client-server", "client-mariadb", "instar", NULL };
	const char *group = NULL;

	for (size_t number = 1; text; number++) {
		char *line = trimmed(strsep(&text, "\n"));
		int rc = 0;

		if (!*line || strchr("#;", *line))
			continue;
		if (strncmp(line, "!include", strlen("!include")) == 0) {
			if (include(reading, line, err) < 0)
				return -1;
		} else if (*line == '[') {
			line++;
			group = trimmed(strsep(&line, "]"));
		} else if (!group) {
			rc = instar_fail(
				err, INSTAR_RETRY, "an option stands before the first group, such as [client]");
		} else if (is_among(group, groups)) {
			rc = read_option(reading->options, line, err);
		}
		if (rc < 0)
			return instar_context(err, "%s:%zu", path, number);
	}
	return 0;
}

static int read_text(FILE *file, const char *path, struct instar_arena *arena, char **text, struct instar_error *err)
{
	struct stat status;

	if (fstat(fileno(file), &status) < 0)
		return instar_fail_errno(err, "cannot read option file %s", path);
	if (!S_ISREG(status.st_mode) || status.st_size > LONGEST_FILE)
		return instar_fail(err, INSTAR_RETRY, "option file %s is no plain file of at most 256kB", path);
	if (status.st_mode & S_IWOTH) {
		instar_fail(err, INSTAR_RETRY, "anyone may write to option file %s", path);
		return instar_hint(err, "Give it the mode 0600.");
	}
	*text = INSTAR_NEW(arena, char, (size_t)status.st_size + 1);
	size_t length = fread(*text, 1, (size_t)status.st_size, file);
	if (ferror(file))
		return instar_fail_errno(err, "cannot read option file %s", path);
	if (strlen(*text) != length)
		return instar_fail(err, INSTAR_RETRY, "option file %s has a NUL byte: save it as UTF-8", path);
	if (strncmp(*text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		*text += strlen(BYTE_ORDER_MARK);
	return 0;
}

static int read_file(struct reading *reading, const char *path, struct instar_error *err)
{
	char *text = NULL;

	if (++reading->file_count > MOST_FILES)
		return instar_fail(err, INSTAR_RETRY, "option file %s includes itself, or is one of over 100", path);
	FILE *file = fopen(path, "re");
	if (!file)
		return instar_fail_errno(err, "cannot read option file %s", path);
	int rc = read_text(file, path, reading->arena, &text, err);
	fclose(file);
	return rc < 0 ? -1 : read_lines(reading, path, text, err);
}

int option_file_read(struct instar_arena *arena, const char *path, struct url *options, struct instar_error *err)
{
	*options = (struct url){ 0 };
	return read_file(&(struct reading){ .arena = arena, .options = options }, path, err);
}
