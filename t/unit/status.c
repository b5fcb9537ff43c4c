/* status.c - the text that `status` makes of its JSON */
#include "cli/layout.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void quantities_have_units(void **state)
{
	struct instar_arena arena = { 0 };

	(void)state;
	assert_string_equal(units_count(&arena, 999), "999");
	assert_string_equal(units_count(&arena, 1002003), "1,002,003");
	assert_string_equal(units_bytes(&arena, 7), "7 B");
	assert_string_equal(units_bytes(&arena, 1536), "1.5 kB");
	assert_string_equal(units_bytes(&arena, INT64_C(10) << 30), "10 GB");
	assert_string_equal(units_seconds(&arena, 0), "0s");
	assert_string_equal(units_seconds(&arena, 0.42), "0.4s");
	assert_string_equal(units_seconds(&arena, 185), "3m 05s");
	assert_string_equal(units_seconds(&arena, 7260), "2h 01m");
	assert_string_equal(units_seconds(&arena, 90000), "1d 1h");
	instar_arena_free(&arena);
}

static void columns_line_up(void **state)
{
	json_t *status = instar_json_parse(
		"{\"service\":{\"running\":true},\"pipelines\":{\"shop\":{\"state\":\"snapshotting\","
		"\"journal_bytes\":2048,\"journal_limit\":1048576,\"source\":{\"state\":\"running\",\"pid\":7,\"copies\":["
		"{\"table\":\"注文\",\"rows\":2500,\"estimated_rows\":10000,\"seconds_left\":90},"
		"{\"table\":\"grown\",\"rows\":12,\"estimated_rows\":10},{\"table\":\"a\\u001b[b\",\"rows\":0}]},"
		"\"targets\":{\"local\":{\"state\":\"snapshotting\",\"pid\":4712,\"lag_seconds\":0.5,\"rows\":2512,"
		"\"tables_to_copy\":3}}}}}");
	struct instar_buffer text = { 0 };

	(void)state;
	render_status_in(&text, &(struct style){ 0 }, status);
	assert_string_equal(instar_buffer_text(&text),
		"shop: snapshotting, journal 2.0 kB of 1.0 MB\n"
		"                STATE          LAG   ROWS  TO COPY   PID\n"
		"  source        running                                7\n"
		"  target local  snapshotting  0.5s  2,512        3  4712\n"
		"\n"
		"  copy 注文   [#####...............] 25%  2,500 rows  1m 30s left\n"
		"  copy grown  [###################.] 99%     12 rows\n"
		"  copy a [b                                   0 rows\n");
	instar_buffer_free(&text);
	json_decref(status);
}

static void a_command_is_never_broken(void **state)
{
	struct instar_buffer text = { 0 };

	(void)state;
	layout_put_paragraph(&text, &(struct style){ .width = 30 },
		"target local: table public.orders has changed. To go on, run: instar resume shop\nsource: paused");
	assert_string_equal(instar_buffer_text(&text),
		"\n  target local: table\n    public.orders has changed.\n  To go on, run:\n    instar resume shop\n"
		"\n  source: paused\n");
	instar_buffer_free(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantities_have_units),
		cmocka_unit_test(columns_line_up),
		cmocka_unit_test(a_command_is_never_broken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
