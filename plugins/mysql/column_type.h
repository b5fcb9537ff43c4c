/* column_type.h - the type of a MySQL or MariaDB column */
#ifndef COLUMN_TYPE_H
#define COLUMN_TYPE_H

#include <instar/model.h>

enum type_code {
	TYPE_TINYINT,
	TYPE_SMALLINT,
	TYPE_MEDIUMINT,
	TYPE_INT,
	TYPE_BIGINT,
	TYPE_DECIMAL,
	TYPE_FLOAT,
	TYPE_DOUBLE,
	TYPE_BIT,
	TYPE_DATE,
	TYPE_TIME,
	TYPE_DATETIME,
	TYPE_TIMESTAMP,
	TYPE_YEAR,
	TYPE_CHAR,
	TYPE_VARCHAR,
	TYPE_TINYTEXT,
	TYPE_TEXT,
	TYPE_MEDIUMTEXT,
	TYPE_LONGTEXT, /* also MariaDB's JSON */
	TYPE_BINARY,
	TYPE_VARBINARY,
	TYPE_TINYBLOB,
	TYPE_BLOB,
	TYPE_MEDIUMBLOB,
	TYPE_LONGBLOB,
	TYPE_ENUM,
	TYPE_SET,
	TYPE_JSON, /* MySQL's */
	TYPE_GEOMETRY,
	TYPE_UUID,
	TYPE_INET4,
	TYPE_INET6,
	TYPE_VECTOR,
};

struct column_type {
	enum type_code code;
	bool is_unsigned;
	bool zerofill;
	bool compressed;       /* MariaDB's column attribute */
	uint32_t length;       /* characters, bytes, bits, digits or a display width; 0 where there is none */
	uint32_t decimals;     /* digits after the point, of a number or of seconds */
	const char *charset;   /* NULL unless it holds characters */
	const char *collation; /* likewise */
	const char *shape;     /* of a GEOMETRY: geometry, point, polygon and so on */
	struct instar_names labels;
};

bool column_type_is_integer(const struct column_type *type); /* TINYINT to BIGINT */
bool column_type_is_text(const struct column_type *type);    /* CHAR to LONGTEXT */
bool column_type_is_bytes(const struct column_type *type);   /* BINARY to LONGBLOB */
bool column_type_is_large(const struct column_type *type);   /* a TEXT or a BLOB of any size */
bool column_type_has_charset(const struct column_type *type);
uint32_t column_type_capacity(const struct column_type *type); /* the bytes of a large type, else its length */

/* Reads a type as SHOW CREATE TABLE or an instar_type's `native` spells it. Pure; false if it is no type. */
bool column_type_parse(struct instar_arena *arena, const char *text, struct column_type *type);

/* As the model has it. `native` is valid in a column's definition, with its character set and collation. */
struct instar_type column_type_to_model(struct instar_arena *arena, const struct column_type *type);

#endif
