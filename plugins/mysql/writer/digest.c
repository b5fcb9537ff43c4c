/* digest.c - a hash of a row's values, which the server works out */
#include "writer/digest.h"

#include "writer/writer.h"

/* A FLOAT is shown with six digits. And a long value could make the whole too long for a string. */
void digest_put_bytes(struct instar_buffer *sql, const struct instar_operand *operand)
{
	struct instar_arena arena = { 0 };
	struct column_type type = target_type_of(&arena, operand->column);
	bool is_float = type.code == TYPE_FLOAT || type.code == TYPE_DOUBLE;
	bool is_long = column_type_is_large(&type) || type.code == TYPE_JSON || type.code == TYPE_GEOMETRY;

	instar_buffer_printf(sql, "IFNULL(%s(CAST(%s%s AS BINARY)%s), '-')", is_long ? "SHA2" : "HEX",
		operand->expression, is_float ? " + 0e0" : "", is_long ? ", 256" : "");
	instar_arena_free(&arena);
}

void digest_put(struct instar_buffer *sql, const struct instar_operand *operands, size_t count)
{
	instar_buffer_put(sql, "CAST(CONV(LEFT(SHA2(CONCAT_WS(',', ''");
	for (size_t i = 0; i < count; i++) {
		instar_buffer_put(sql, ", ");
		digest_put_bytes(sql, &operands[i]);
	}
	instar_buffer_put(sql, "), 256), 15), 16, 10) AS SIGNED)");
}
