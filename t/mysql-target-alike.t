#!/usr/bin/perl
# mysql-target-alike.t - MariaDB's and MySQL's own types, odd values and indexes, on each other and on other targets
use v5.36;
use utf8;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::MysqlServer;

my $LEGACY = <<~'SQL';
	SET sql_mode = 'ALLOW_INVALID_DATES';
	CREATE TABLE legacy (id int PRIMARY KEY, d date DEFAULT '0000-00-00', dt datetime(3), ts timestamp NULL, t text);
	INSERT INTO legacy VALUES (1, '2024-02-29', '2024-02-29 01:02:03.5', '2024-01-01', 'fine'),
		(2, '0000-00-00', '0000-00-00', 0, 'a\0b');
	SQL

my $ODD_COLUMNS = <<~'SQL';
	y year, e enum('a', 'b''c'), s set('x', 'y'), b bit(64), u bigint unsigned, z int(5) zerofill, f float(7, 2),
	t time(2), c char(3) CHARACTER SET latin1, raw binary(3), g geometry, j json, d date, v varchar(9)
	SQL

my $ODD_VALUES = <<~'SQL';
	(0, 'wrong', '', ~0, ~0, 42, 1.01, '-838:59:59', '€', 0x27, point(1, 2), '{"a": 1.5}', '2019-02-31', 'a '),
	(2000, 'b''c', 'x,y', 0, 0, 0, 0, '0', '', '', NULL, NULL, '0000-00-00', 'a'),
	(2000, 'b''c', 'x,y', 0, 0, 0, 0, '0', '', '', NULL, NULL, '0000-00-00', 'A')
	SQL

sub indexes_of ($database, $table) {
	return $database->rows(<<~"SQL");
		SELECT index_type, non_unique, seq_in_index, column_name, sub_part FROM information_schema.statistics
		WHERE table_schema = database() AND table_name = '$table'
		SQL
}

on_each_mysql sub ($server) {
	my @servers = map { Test::Instar::MysqlServer->shared($_) }
		grep { Test::Instar::MysqlServer->is_installed($_) } Test::Instar::MysqlServer->engines;

	scenario_on $server, 'odd values, with a key and without' => sub ($shop) {
		my $source = $shop->source;
		my @targets = map { $shop->add_database($_, $_->engine) } @servers;
		$source->run(q{SET sql_mode = 'ALLOW_INVALID_DATES'},
			"CREATE TABLE bare ($ODD_COLUMNS, KEY (v))", "INSERT INTO bare VALUES $ODD_VALUES, $ODD_VALUES",
			'CREATE TABLE keyed (id int AUTO_INCREMENT PRIMARY KEY) SELECT * FROM bare');
		$shop->start;
		is_replica($source, \@targets, 'they are copied');
		$shop->replicate(
			'DELETE FROM bare WHERE y = 0 LIMIT 1',
			q{DELETE FROM bare WHERE hex(v) = '41'},
			q{UPDATE keyed SET e = 'wrong', y = 0, id = id + 100 WHERE id = 2},
			q{UPDATE keyed SET e = 'wrong', y = 0 WHERE id = 3},
			'ALTER TABLE keyed MODIFY u decimal(30), ADD later year NOT NULL AFTER y');
		is_replica($source, \@targets, 'and changed');
	};

	scenario_on $server, 'types and collations that one server lacks' => sub ($shop) {
		my $source = $shop->source;
		my @targets = map { $shop->add_database($_, $_->engine) } @servers;
		my ($collation, $columns, $values) = $server->is_mariadb
			? ('latin1_nopad_bin', 'a uuid, b inet6, c decimal(40, 35), d text COMPRESSED', q{uuid(), '::1', 0.1, 'é'})
			: ('utf8mb4_0900_as_cs', 'a json, b text CHARACTER SET gb18030, c geomcollection', q{'[1]', '表', NULL});
		$source->run("CREATE TABLE own (k varchar(9) COLLATE $collation PRIMARY KEY, $columns)");
		$shop->start;
		$shop->replicate(map { "INSERT INTO own VALUES ('$_', $values)" } 'e', 'E', 'é', 'e ');
		is_replica($source, \@targets, 'every key stays apart, and every value whole');
	};

	scenario_on $server, 'columns that change places, and indexes' => sub ($shop) {
		my $source = $shop->source;
		my $target = $shop->add_database($server, 'replica');
		$source->run(<<~'SQL');
			CREATE TABLE t (id text, a int, b int, c text, p point NOT NULL, PRIMARY KEY (id(768)), UNIQUE (c(9)),
				FULLTEXT (c), SPATIAL (p), KEY (b, a));
			INSERT INTO t VALUES ('k', 1, 2, 'c', point(0, 0));
			SQL
		$shop->start;
		$shop->replicate('ALTER TABLE t CHANGE b a int AFTER id, CHANGE a b int AFTER a');
		is_replica($source, $target, 'two columns swap both their names and their places');
		$shop->replicate('ALTER TABLE t MODIFY id text NOT NULL AFTER p, DROP b, ADD b int DEFAULT 7 FIRST');
		is_replica($source, $target, 'one goes last, and one comes again');
		is_deeply(indexes_of($target, 't'), indexes_of($source, 't'), 'the indexes are the same');
	};

	scenario_on $server, 'rows as long as the server allows' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica');
		$shop->source->run('CREATE TABLE brim (v varchar(65532)) CHARSET latin1',
			q{INSERT INTO brim VALUES (repeat('x', 65532)), ('y')});
		$shop->start;
		$shop->replicate(q{UPDATE brim SET v = replace(v, 'x', 'z')});
		is_replica($shop->source, $target, 'they can be staged');
	};

	scenario_on $server, 'a cascade under a collation that one server lacks' => sub ($shop) {
		my @targets = map { $shop->add_database($_, $_->engine) } @servers;
		my $code = 'varchar(9) COLLATE ' . ($server->is_mariadb ? 'utf8mb4_general_nopad_ci' : 'utf8mb4_0900_ai_ci');
		$shop->source->run(<<~"SQL");
			CREATE TABLE kinds (code $code PRIMARY KEY);
			CREATE TABLE goods (id int PRIMARY KEY, code $code,
				FOREIGN KEY (code) REFERENCES kinds (code) ON DELETE CASCADE);
			INSERT INTO kinds VALUES ('tea'), ('jam');
			INSERT INTO goods VALUES (1, 'tea'), (2, 'TEA'), (3, 'jam');
			SQL
		$shop->start;
		$shop->replicate(q{DELETE FROM kinds WHERE code = 'tea'});
		is_replica($shop->source, \@targets, 'it reaches the row of another spelling');
	};

	scenario_on $server, 'a table with no key whose old rows lack a column' => sub ($shop) {
		my $target = $shop->add_database($server, 'replica', evolution => 'basic');
		$shop->source->run('CREATE TABLE hits (page char(1))', q{INSERT INTO hits VALUES ('a'), ('a'), ('b')});
		$shop->start;
		$shop->replicate('ALTER TABLE hits ADD n int DEFAULT 5', q{INSERT INTO hits VALUES ('a', 5), ('b', 6)});
		$shop->replicate(q{DELETE FROM hits WHERE page = 'a' LIMIT 2}, q{DELETE FROM hits WHERE n = 6});
		rows_are($target, 'SELECT * FROM hits', [ 'a|NULL', 'b|NULL' ], 'rows that match exactly go first');
	};

	scenario_on $server, 'zero dates and NUL on other engines' => sub ($shop) {
		my $source = $shop->source;
		my $nulled = $shop->add_postgres('nulled', on_bad_value => 'set_null');
		my @keepers = ($shop->add_sqlite('sqlite'), $shop->add_feed);
		$source->run($LEGACY);
		$shop->start;
		$shop->replicate(q{INSERT INTO legacy VALUES (3, '2019-02-31', '2019-05-00', 0, '\0')});
		is_replica($source, \@keepers, 'SQLite and JSON keep them');
		rows_are($nulled, 'SELECT id, num_nulls(d, dt, ts, t) FROM legacy', [ '1|0', '2|4', '3|4' ],
			'on PostgreSQL they are bad values');
		$shop->source->run('ALTER TABLE legacy ADD paid date NOT NULL');
		mentions($shop->rests('halted'), [qw(paid on_bad_value)], 'also where a new column brings them');
	};
};

done_testing;
