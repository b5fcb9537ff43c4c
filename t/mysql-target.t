#!/usr/bin/perl
# mysql-target.t - PostgreSQL's values, keys and wide tables on MariaDB and MySQL
use v5.36;
use utf8;
use lib 't/lib';
use Test::More;
use Test::Instar;

my %SAMPLES = (
	'boolean' => [qw(true false)],
	'bigint' => [qw(-9223372036854775808 9007199254740993 9007199254740992)],
	'numeric' => [qw(0.1 -123456789012345678901234567890.000000000000000000001 NaN)],
	'numeric(38,18)' => [qw(99999999999999999999.999999999999999999 99999999999999999999.999999999999999998)],
	'money' => [qw(-1234.50 92233720368547758.07)],
	'real' => [qw(0.1 3.4028235e38 1e-45 1.0000001 1.0000002)],
	'double precision' => [qw(0.30000000000000004 0.3 1.7976931348623157e308 5e-324)],
	'text' => [ '', ' ', 'a', 'A', 'a ', 'NULL', "tab\t, line\r\n, \\ \" ' \x01", '日本語 🦋' ],
	'char(4)' => [ 'ab', '' ],
	'bytea' => [ '\x', '\x00ff5c0a27c3', '\xe25c27' ],
	'bit varying' => [ '', '00101' ],
	'date' => [qw(0001-01-01 9999-12-31)],
	'time' => [qw(23:59:59.999999 24:00:00)],
	'timetz' => ['12:30:00.123456+05:45:30'],
	'timestamptz' => [ '2024-03-31 02:30:00.25+05:45', '1901-01-01 00:00+00' ],
	'interval' => ['1 year 2 mons -3 days 04:05:06.7'],
	'uuid' => ['0b5e7c1a-93d4-ff6e-0a21-5c7d9e0f1a2b'],
	'jsonb' => ['{"clé": 12345678901234567890.123456789}'],
	'text[]' => ['{"a,b","\"",NULL}'],
);

# A column for each type. Every row has one value, and is there three times.
sub fill_samples ($source) {
	my @types = sort keys %SAMPLES;
	for my $index (keys @types) {
		$source->handle->do("INSERT INTO samples (c$index) SELECT \$1::$types[$index] FROM generate_series(1, 3)",
			undef, $_)
			for $SAMPLES{ $types[$index] }->@*;
	}
	return;
}

sub column_types ($target, $table) {
	return { map { $_->{name} => $_->{type} } $target->tables->{$table}{columns}->@* };
}

on_each_mysql sub ($server) {
	scenario 'values of every kind, in a table with no key' => sub ($shop) {
		my $source = $shop->source;
		my $target = $shop->add_database($server, 'replica');
		my @types = sort keys %SAMPLES;
		$source->run('CREATE TABLE samples (' . join(', ', map { "c$_ $types[$_]" } keys @types) . ')');
		fill_samples($source);
		$shop->start;
		is_replica($source, $target, 'they are copied');
		$shop->replicate('DELETE FROM samples WHERE ctid IN (SELECT min(ctid) FROM samples s GROUP BY s::text)');
		is_replica($source, $target, 'one of each three equal rows is deleted');
		$shop->replicate('CREATE INDEX ON samples (c0)',
			'DELETE FROM samples s WHERE hashtext(s::text) % 2 = 0', 'UPDATE samples SET c0 = 1 WHERE c0 < 0');
		is_replica($source, $target, 'or all of them, and no row that is only like them');
	};

	scenario 'defaults of long types' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica');
		$shop->start;
		$shop->replicate(<<~'SQL');
			ALTER TABLE orders ADD note text DEFAULT E'it''s \\ 🦋', ADD raw bytea DEFAULT '\x00ff27',
				ADD at timestamptz DEFAULT now(), ADD token uuid DEFAULT gen_random_uuid();
			ALTER TABLE orders ALTER quantity TYPE bigint;
			SQL
		is_replica($shop->source, $target, 'old rows get them');
		$target->run('INSERT INTO orders (id) VALUES (9)');
		rows_are($target, 'SELECT note, hex(raw), at IS NULL, length(token) FROM orders WHERE id = 9',
			["it's \\ 🦋|00FF27|0|36"], 'and so do new ones');
	};

	scenario 'keys of text' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica');
		$shop->source->run(<<~'SQL');
			CREATE TABLE words (word text, kind varchar(255), n integer, long text UNIQUE, PRIMARY KEY (word, kind));
			INSERT INTO words SELECT w, 'k', 0, repeat('x', 2000) || w FROM unnest('{a,A,"a ",á,""}'::text[]) w;
			SQL
		$shop->start;
		$shop->replicate(q{UPDATE words SET n = 1 WHERE word = 'A'}, q{DELETE FROM words WHERE word = 'a '},
			q{INSERT INTO words VALUES (repeat('w', 2000) || 1, 'k')});
		is_replica($shop->source, $target, 'case, accents and trailing spaces tell them apart');
		$shop->source->run(q{INSERT INTO words VALUES (repeat('w', 2000) || 2, 'k')});
		mentions($shop->rests('halted'), [ 'words', '3,072' ], 'two that differ only beyond the index halt');
	};

	scenario 'a table made by hand whose key ignores case' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica', on_bad_value => 'set_aside');
		$target->run('CREATE TABLE words (word varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n integer)');
		$shop->source->run('CREATE TABLE words (word varchar(9) PRIMARY KEY, n integer)',
			q{INSERT INTO words VALUES ('a', 1)});
		$shop->start;
		$shop->source->run(q{INSERT INTO words VALUES ('A', 2)});
		mentions($shop->rests('halted'), [qw(words collation)], 'a second spelling halts');
		rows_are($target, 'SELECT * FROM words', ['a|1'], 'and replaces nothing');
	};

	scenario 'columns made by hand that would change a value with no warning' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica', evolution => 'none', on_bad_value => 'set_null');
		$target->run(<<~'SQL');
			CREATE TABLE forms (id int PRIMARY KEY, y year, f float(5, 2), b binary(2), c char(3), t time,
				e enum('a'), ts timestamp NULL)
			SQL
		$shop->source->run(<<~'SQL');
			CREATE TABLE forms (id integer PRIMARY KEY, y smallint, f real, b bytea, c text, t interval, e text,
				ts timestamptz);
			INSERT INTO forms VALUES (1, 2024, 1.25, 'ab', 'a', '01:02:03', 'a', '2024-01-01 00:00+00'),
				(2, 24, 1.255, 'a', 'a ', '01:02:03.5', 'A', '1969-01-01');
			SQL
		$shop->start;
		rows_are($target, 'SELECT * FROM forms',
			[ '1|2024|1.25|ab|a|01:02:03|a|2024-01-01 00:00:00', '2' . '|NULL' x 7 ], 'those values are bad');
	};

	scenario 'rows that instar did not write' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica');
		$target->run('CREATE TABLE orders (id int PRIMARY KEY, item varchar(20), quantity int)',
			q{INSERT INTO orders VALUES (1, 'outdated', 0), (50, 'not ours', 1)});
		$shop->service->start;
		mentions($shop->rests('halted'), ['existing_rows'], 'they halt');
		$shop->go_on('resync', 'public.orders');
		is_replica($shop->source, $target, 'and are replaced by the time that a wait for a resync ends');
	};

	scenario 'a table that cannot commit' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica');
		$target->run('CREATE TABLE orders (id int PRIMARY KEY, item varchar(20), quantity int) ENGINE = MyISAM');
		$shop->service->start;
		mentions($shop->rests('halted'), [qw(orders InnoDB)], 'it halts');
	};

	scenario 'tables too wide for a row' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica');
		for my $length (60, 255) {
			$shop->source->run(
				"CREATE TABLE wide$length (id integer PRIMARY KEY, "
					. join(', ', map { "c$_ varchar($length) DEFAULT repeat('🦋', $length)" } 1 .. 80) . ')',
				"INSERT INTO wide$length VALUES (1)");
		}
		$shop->start;
		$shop->replicate(map { ("ALTER TABLE wide$_ ADD more varchar($_)", "UPDATE wide$_ SET more = c1") } 60, 255);
		is_replica($shop->source, $target, 'full rows arrive');
		is_deeply([ column_types($target, 'wide255')->@{qw(c1 c80)} ], [ 'varchar(255)', 'text' ],
			'the last columns lie outside the row');
	};

	scenario 'values that no column holds' => sub ($shop) {
		my $nulled = $shop->add_database($server, 'nulled', on_bad_value => 'set_null');
		my $aside = $shop->add_database($server, 'aside', on_bad_value => 'set_aside');
		$shop->source->run(<<~'SQL');
			CREATE TABLE edge (id integer PRIMARY KEY, f real, n numeric(4, 1), d date DEFAULT 'infinity', t timestamptz);
			INSERT INTO edge VALUES (1, 1, 1, '2024-01-01', NULL), (2, 'NaN', 'NaN', DEFAULT, '10000-01-01');
			SQL
		$shop->start;
		$shop->replicate(q{INSERT INTO edge VALUES (3, '-Infinity', 3, '0044-03-15 BC', '0001-01-01 BC')},
			q{ALTER TABLE orders ADD until date DEFAULT 'infinity'});
		rows_are($nulled, 'SELECT * FROM edge',
			[ '1|1|1.0|2024-01-01|NULL', '2|NULL|NULL|NULL|NULL', '3|NULL|3.0|NULL|NULL' ], 'they become NULL');
		rows_are($aside, 'SELECT id FROM edge', [1], 'or their rows are left out');
		rows_are($aside, 'SELECT source_table FROM _instar_rejected', [ 'public.orders', ('public.edge') x 2 ],
			'and set aside, also for the default of a new column');
	};

	scenario 'names' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica');
		my $schema = $target->name . '_sales';
		$shop->source->run('CREATE TABLE "Orders" (id integer)', "CREATE SCHEMA $schema",
			"CREATE TABLE $schema.leads AS SELECT 5 AS id", 'CREATE TABLE bare ()', 'INSERT INTO bare DEFAULT VALUES');
		$shop->start;
		tables_are($target, [qw(Orders bare orders)], 'tables may differ in case alone');
		rows_are($target, "SELECT id FROM $schema.leads", [5], 'another schema is a database');
		$shop->replicate('ALTER TABLE bare ADD n integer DEFAULT 1', 'ALTER TABLE bare DROP n',
			'ALTER TABLE bare ADD m integer DEFAULT 2');
		rows_are($target, 'SELECT * FROM bare', [2], 'a table may have no column for a while');
		$shop->source->run('ALTER TABLE orders ADD "ITEM" text');
		mentions($shop->rests('halted'), [qw(item ITEM)], 'columns that differ in case alone halt');
	};

	scenario "a schema with the name of the target's database" => sub ($shop) {
		my $target = $shop->add_database($server, 'replica');
		my $schema = $target->name;
		$shop->start;
		$shop->replicate("CREATE SCHEMA $schema", "ALTER TABLE orders SET SCHEMA $schema");
		rows_are($target, 'SELECT id FROM orders', [1], 'a table that moves there stays where it is');
		$shop->source->run('CREATE TABLE public.orders (id integer PRIMARY KEY)');
		mentions($shop->rests('halted'), ['would both be'], 'and its namesake halts');
	};

	scenario_on $server, 'a retype of a column that fills the row' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica');
		$shop->source->run('CREATE TABLE page (id int PRIMARY KEY, body varchar(10000)) CHARACTER SET utf8mb4',
			q{INSERT INTO page VALUES (1, 'tea ')});
		$shop->start;
		$shop->replicate('ALTER TABLE page MODIFY body varchar(9000)');
		is_replica($shop->source, $target, 'the old column makes room for the new');
	};

	scenario_on $server, 'numbers in JSON' => sub ($shop) {
		my $source = $shop->source;
		my $target = $shop->add_database($server, 'replica');
		my $others = q{'"é🦋', JSON_ARRAY(true, NULL, 'it''s \\\\ \n', '[1]', JSON_OBJECT(), 18446744073709551615, -1)};
		$source->run('CREATE TABLE docs (body json)');
		$shop->start;
		$source->run("INSERT INTO docs VALUES (JSON_OBJECT('n', $_, $others)), (JSON_EXTRACT(JSON_ARRAY($_), '\$[0]'))")
			for qw(1.10 12345678901234567890.123456 1e0 -0e0 1e-300), map { "rand($_) * pow(10, $_ - 20)" } 1 .. 40;
		$shop->replicate(q{DELETE FROM docs WHERE crc32(body) % 5 = 0});
		rows_are($target, 'SELECT body FROM docs', $source->rows('SELECT body FROM docs'), 'they keep every digit');
	};

	scenario_on $server, "another database on the source's own server" => sub ($shop) {
		$shop->add_database($server, 'replica');
		my $other = $shop->source->name . '_sales';
		$shop->source->run("CREATE DATABASE $other", "CREATE TABLE $other.leads (id int)");
		$shop->configure_source(tables => ["$other.*"]);
		$shop->service->start;
		mentions($shop->rests('halted'), [ 'leads', "the source's own table" ], 'it halts');
		$shop->source->run("DROP DATABASE $other");
	};

	scenario 'rows that are large for the server' => sub ($shop) {
		my $usual = $server->database('mysql')->value('SELECT @@max_allowed_packet');
		my $target = $shop->add_database($server, 'replica');
		$shop->source->run('CREATE TABLE files (id integer PRIMARY KEY, body bytea)',
			q{INSERT INTO files SELECT n, repeat('x', n * n * 100)::bytea FROM generate_series(1, 25) n});
		$server->run('SET GLOBAL max_allowed_packet = 65536');
		$shop->start;
		$server->run("SET GLOBAL max_allowed_packet = $usual");
		is_replica($shop->source, $target, 'statements are cut to size');
		$shop->source->run(q{UPDATE files SET body = body || body});
		mentions($shop->rests('halted'), ['max_allowed_packet'], 'a row that no statement holds halts');
		$shop->go_on('resume');
		is_replica($shop->source, $target, 'until the limit is raised');
	};
};

done_testing;
