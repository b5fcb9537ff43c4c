/* layout.c - how a table map describes a column, and how many bytes its values take in a row image */
#include "values/identifiers.h"
#include "values/numbers.h"
#include "values/private.h"
#include "values/times.h"

enum {
	LONGEST_LENGTH_SIZE = 4,
	MOST_BITS = 64,
	LENGTH_BITS_IN_TYPE = 0x30,
};

/* Of the types that have no metadata; 0 for the others. */
static size_t plain_size(uint8_t wire_type, size_t decimals)
{
	switch (wire_type) {
	case WIRE_TINYINT:
	case WIRE_YEAR:
		return 1;
	case WIRE_SMALLINT:
		return 2;
	case WIRE_MEDIUMINT:
	case WIRE_DATE:
		return 3;
	case WIRE_INT:
		return 4;
	case WIRE_BIGINT:
		return 8;
	case WIRE_TIME:
		return decimals <= MOST_SECOND_DECIMALS ? old_time_size(decimals) : 0;
	case WIRE_DATETIME:
		return decimals <= MOST_SECOND_DECIMALS ? old_datetime_size(decimals) : 0;
	case WIRE_TIMESTAMP:
		return decimals <= MOST_SECOND_DECIMALS ? STORED_TIMESTAMP_SIZE + fraction_size(decimals) : 0;
	default:
		return 0;
	}
}

static bool read_number(struct span *metadata, size_t size, uint64_t low, uint64_t high, struct cell_layout *layout)
{
	uint64_t number;

	if (!span_split_number(metadata, size, &number))
		return false;
	layout->metadata = (uint16_t)number;
	return number >= low && number <= high;
}

/* The first byte is the real type, in which two bits are cleared for the ninth and tenth of a CHAR's length. */
static bool set_string_layout(uint8_t first, uint8_t second, struct cell_layout *layout)
{
	layout->wire_type = first | LENGTH_BITS_IN_TYPE;
	layout->metadata = (uint16_t)((~first & LENGTH_BITS_IN_TYPE) << 4 | second);
	if (layout->wire_type == WIRE_ENUM || layout->wire_type == WIRE_SET)
		return layout->metadata >= 1 && layout->metadata <= MOST_BITS / 8;
	return layout->wire_type == WIRE_STRING;
}

static bool read_pair(struct span *metadata, struct cell_layout *layout)
{
	struct span pair;

	if (!span_split(metadata, 2, &pair))
		return false;
	switch (layout->wire_type) {
	case WIRE_DECIMAL:
		layout->metadata = (uint16_t)span_big_endian(pair);
		return decimal_size(pair.at[0], pair.at[1]) > 0;
	case WIRE_BIT:
		layout->metadata = (uint16_t)(pair.at[0] + 8 * pair.at[1]);
		return layout->metadata >= 1 && layout->metadata <= MOST_BITS;
	default:
		return set_string_layout(pair.at[0], pair.at[1], layout);
	}
}

bool cell_layout_read(uint8_t wire_type, struct span *metadata, struct cell_layout *layout)
{
	*layout = (struct cell_layout){ .wire_type = wire_type };
	switch (wire_type) {
	case WIRE_FLOAT:
		return read_number(metadata, 1, sizeof(float), sizeof(float), layout);
	case WIRE_DOUBLE:
		return read_number(metadata, 1, sizeof(double), sizeof(double), layout);
	case WIRE_TIME2:
	case WIRE_DATETIME2:
	case WIRE_TIMESTAMP2:
		return read_number(metadata, 1, 0, MOST_SECOND_DECIMALS, layout);
	case WIRE_BLOB:
	case WIRE_COMPRESSED_BLOB:
	case WIRE_GEOMETRY:
	case WIRE_JSON:
	case WIRE_VECTOR:
		return read_number(metadata, 1, 1, LONGEST_LENGTH_SIZE, layout);
	case WIRE_VARCHAR:
	case WIRE_COMPRESSED_VARCHAR:
		return read_number(metadata, 2, 0, UINT16_MAX, layout);
	case WIRE_DECIMAL:
	case WIRE_BIT:
	case WIRE_STRING:
		return read_pair(metadata, layout);
	default:
		return plain_size(wire_type, 0) > 0;
	}
}

static bool has_layout(const struct cell_column *column, enum wire_type wire_type, size_t metadata)
{
	return column->layout.wire_type == wire_type && column->layout.metadata == metadata;
}

static bool fits_time(const struct cell_column *column, enum wire_type old, enum wire_type current)
{
	return has_layout(column, old, 0) || has_layout(column, current, column->type->decimals);
}

static bool fits_blob(const struct cell_column *column, size_t length_size)
{
	return has_layout(column, column->type->compressed ? WIRE_COMPRESSED_BLOB : WIRE_BLOB, length_size);
}

static size_t set_size(size_t label_count)
{
	return label_count > 32 ? 8 : (label_count + 7) / 8;
}

bool cell_layout_fits(const struct cell_column *column)
{
	const struct column_type *type = column->type;
	size_t longest = (size_t)type->length * (column->charset ? column->charset->longest : 1);

	switch (type->code) {
	case TYPE_TINYINT:
		return has_layout(column, WIRE_TINYINT, 0);
	case TYPE_SMALLINT:
		return has_layout(column, WIRE_SMALLINT, 0);
	case TYPE_MEDIUMINT:
		return has_layout(column, WIRE_MEDIUMINT, 0);
	case TYPE_INT:
		return has_layout(column, WIRE_INT, 0);
	case TYPE_BIGINT:
		return has_layout(column, WIRE_BIGINT, 0);
	case TYPE_DECIMAL:
		return has_layout(column, WIRE_DECIMAL, type->length << 8 | type->decimals);
	case TYPE_FLOAT:
		return has_layout(column, WIRE_FLOAT, sizeof(float));
	case TYPE_DOUBLE:
		return has_layout(column, WIRE_DOUBLE, sizeof(double));
	case TYPE_BIT:
		return has_layout(column, WIRE_BIT, type->length);
	case TYPE_DATE:
		return has_layout(column, WIRE_DATE, 0);
	case TYPE_TIME:
		return fits_time(column, WIRE_TIME, WIRE_TIME2);
	case TYPE_DATETIME:
		return fits_time(column, WIRE_DATETIME, WIRE_DATETIME2);
	case TYPE_TIMESTAMP:
		return fits_time(column, WIRE_TIMESTAMP, WIRE_TIMESTAMP2);
	case TYPE_YEAR:
		return has_layout(column, WIRE_YEAR, 0);
	case TYPE_CHAR:
	case TYPE_BINARY:
		return has_layout(column, WIRE_STRING, longest);
	case TYPE_VARCHAR:
	case TYPE_VARBINARY:
		return type->compressed ? has_layout(column, WIRE_COMPRESSED_VARCHAR, longest + 1)
					: has_layout(column, WIRE_VARCHAR, longest);
	case TYPE_TINYTEXT:
	case TYPE_TINYBLOB:
		return fits_blob(column, 1);
	case TYPE_TEXT:
	case TYPE_BLOB:
		return fits_blob(column, 2);
	case TYPE_MEDIUMTEXT:
	case TYPE_MEDIUMBLOB:
		return fits_blob(column, 3);
	case TYPE_LONGTEXT:
	case TYPE_LONGBLOB:
		return fits_blob(column, 4);
	case TYPE_ENUM:
		return has_layout(column, WIRE_ENUM, type->labels.count > UINT8_MAX ? 2 : 1);
	case TYPE_SET:
		return has_layout(column, WIRE_SET, set_size(type->labels.count));
	case TYPE_JSON:
		return column->layout.wire_type == WIRE_JSON;
	case TYPE_GEOMETRY:
		return column->layout.wire_type == WIRE_GEOMETRY;
	case TYPE_UUID:
		return has_layout(column, WIRE_STRING, UUID_SIZE);
	case TYPE_INET4:
		return has_layout(column, WIRE_STRING, INET4_SIZE);
	case TYPE_INET6:
		return has_layout(column, WIRE_STRING, INET6_SIZE);
	case TYPE_VECTOR:
		/* MariaDB logs it as VARBINARY. */
		return column->layout.wire_type == WIRE_VECTOR ||
			has_layout(column, WIRE_VARCHAR, longest * sizeof(float));
	}
	return false;
}

bool cell_take(struct cell_layout layout, size_t decimals, struct span *image, struct span *stored)
{
	size_t size = layout.metadata;

	switch (layout.wire_type) {
	case WIRE_STRING:
	case WIRE_VARCHAR:
	case WIRE_COMPRESSED_VARCHAR:
		return span_split_counted(image, size > UINT8_MAX ? 2 : 1, stored) && span_length(*stored) <= size;
	case WIRE_BLOB:
	case WIRE_COMPRESSED_BLOB:
	case WIRE_GEOMETRY:
	case WIRE_JSON:
	case WIRE_VECTOR:
		return span_split_counted(image, size, stored);
	case WIRE_FLOAT:
	case WIRE_DOUBLE:
	case WIRE_ENUM:
	case WIRE_SET:
		break;
	case WIRE_DECIMAL:
		size = decimal_size(layout.metadata >> 8, layout.metadata & 0xff);
		break;
	case WIRE_BIT:
		size = (size + 7) / 8;
		break;
	case WIRE_TIME2:
		size = STORED_TIME_SIZE + fraction_size(layout.metadata);
		break;
	case WIRE_TIMESTAMP2:
		size = STORED_TIMESTAMP_SIZE + fraction_size(layout.metadata);
		break;
	case WIRE_DATETIME2:
		size = STORED_DATETIME_SIZE + fraction_size(layout.metadata);
		break;
	default:
		size = plain_size(layout.wire_type, decimals);
	}
	return size && span_split(image, size, stored);
}

bool cell_skip(struct cell_layout layout, struct span *image)
{
	struct span stored;

	return cell_take(layout, 0, image, &stored);
}

bool cell_column_skip(const struct cell_column *column, struct span *image)
{
	struct span stored;

	return cell_take(column->layout, column->type->decimals, image, &stored);
}
