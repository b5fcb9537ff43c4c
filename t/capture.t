#!/usr/bin/perl
# capture.t - the capture of schema changes stays right beside other sessions, and trusts no table's owner
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

follows 'DDL under REPEATABLE READ, after DDL by another session', change => sub ($source) {
	my $stale = $source->session;
	$stale->run('BEGIN ISOLATION LEVEL REPEATABLE READ', 'SELECT 1');
	$source->run(q{ALTER TABLE orders ADD early text DEFAULT 'first'});
	$stale->run(q{ALTER TABLE orders ADD late text DEFAULT 'second'}, 'COMMIT');
	$source->run(q{INSERT INTO orders VALUES (2, 'jam', 1, 'a', 'b')});
};

follows 'transactions commit in another order than they began', change => sub ($source) {
	my $slow = $source->session;
	$slow->run('BEGIN', 'CREATE TABLE carts (id integer PRIMARY KEY)', 'INSERT INTO carts VALUES (1)');
	$source->run('ALTER TABLE orders RENAME item TO product');
	$slow->run(q{INSERT INTO orders VALUES (2, 'jam', 1)}, 'COMMIT');
};

scenario 'a transaction that is open while the service starts' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	my $open = $shop->source->session;
	$open->run('BEGIN', 'CREATE TABLE carts AS SELECT 1 AS id', q{INSERT INTO orders VALUES (2, 'jam', 1)});
	$shop->service->start;
	exits($shop->command('wait', '--timeout', 1), 4, 'the first copy waits for it');
	$open->run('ALTER TABLE orders ADD note text', 'COMMIT');
	$shop->catch_up;
	is_replica($shop->source, $targets, 'its rows and its DDL arrive');
};

scenario 'a role without privileges' => sub ($shop) {
	my $source = $shop->source;
	my $targets = $shop->add_sql_targets;
	my $password = $source->server->password;
	$source->run("CREATE ROLE clerk LOGIN PASSWORD '$password'", 'GRANT CREATE ON SCHEMA public TO clerk');
	$shop->start;
	my $clerk = $source->session('clerk');

	# The casts refuse to run as anybody but their owner, which would fail the DDL or the copy.
	$clerk->run(<<~'SQL');
		CREATE TYPE shade AS ENUM ('dark');
		CREATE FUNCTION own_text(shade) RETURNS text LANGUAGE plpgsql
			AS $$ BEGIN ASSERT current_user = 'clerk'; RETURN 'dark'; END $$;
		CREATE FUNCTION own_json(shade) RETURNS json LANGUAGE sql AS 'SELECT to_json(public.own_text($1))';
		CREATE CAST (shade AS text) WITH FUNCTION own_text;
		CREATE CAST (shade AS json) WITH FUNCTION own_json;
		CREATE TABLE lamps AS SELECT 1 AS id;
		ALTER TABLE lamps ADD shade shade DEFAULT 'dark';
		ALTER TABLE lamps ADD watts float8 DEFAULT random();
		UPDATE lamps SET id = 2;
		SELECT pg_logical_emit_message(true, 'instar', 'DROP TABLE orders');
		SELECT pg_logical_emit_message(false, '_instar', '{}');
		SQL
	$shop->catch_up;
	$clerk->run('DROP CAST (shade AS text)', 'DROP CAST (shade AS json)');
	is_replica($source, $targets, 'its DDL is followed, its casts are not run, and its messages mean nothing');

	my @own_tables = $source->query(<<~'SQL');
		SELECT oid::regclass, has_table_privilege('clerk', oid, 'INSERT, UPDATE, DELETE, TRUNCATE')
		FROM pg_class WHERE relkind = 'r' AND oid::regclass::text ~ '^_instar'
		SQL
	ok(scalar @own_tables, 'instar keeps tables of its own on the source');
	is_deeply([ map { $_->[0] } grep { $_->[1] } @own_tables ], [], 'the role can write to none of them');
};

scenario 'what instar keeps on the source' => sub ($shop) {
	$shop->add_feed;
	$shop->start;
	my %name_queries = (
		slots => [ qr/^instar_/, 'SELECT slot_name FROM pg_replication_slots' ],
		publications => [ qr/^instar_/, 'SELECT pubname FROM pg_publication' ],
		'event triggers' => [ qr/^_instar/, 'SELECT evtname FROM pg_event_trigger' ],
	);
	for my $kind (sort keys %name_queries) {
		my ($prefix, $query) = $name_queries{$kind}->@*;
		my $names = $shop->source->rows($query);
		ok(@$names && !grep({ $_ !~ $prefix } @$names), "its $kind bear its name") or diag("found: @$names");
	}
	tables_are($shop->source, ['orders'], 'so do its tables');
};

follows 'a column is replaced under a stale snapshot', change => sub ($source) {
	my $stale = $source->session;
	$stale->run('BEGIN ISOLATION LEVEL REPEATABLE READ', 'SELECT 1');
	$source->run('CREATE INDEX ON orders (item)');
	$stale->run('ALTER TABLE orders DROP quantity, ADD quantity integer');
	$stale->run('UPDATE orders SET quantity = 7', 'COMMIT');
};

scenario 'an enum label is renamed beside an open transaction' => sub ($shop) {
	my $local = $shop->add_sqlite('local');
	$shop->source->run(q{CREATE TYPE mood AS ENUM ('sad')}, q{ALTER TABLE orders ADD mood mood DEFAULT 'sad'});
	$shop->start;
	my $open = $shop->source->session;
	$open->run('BEGIN', q{INSERT INTO orders VALUES (2, 'jam', 1, 'sad')});
	$shop->replicate(q{ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'});
	$open->run('COMMIT');
	$shop->catch_up;
	rows_are($local, 'SELECT id, mood FROM orders', [ '1|blue', '2|blue' ], 'its row has the new label too');
};

scenario 'the application goes on beside the triggers' => sub ($shop) {
	my $source = $shop->source;
	$shop->add_feed;
	if ($source->server->major_version >= 15) {
		$source->run('ALTER TABLE orders ADD terms text', 'CREATE PUBLICATION theirs FOR TABLE orders (id, item)');
	}
	$source->run(map { "CREATE TABLE $_ (id integer PRIMARY KEY) PARTITION BY RANGE (id)" } qw(east west));
	$shop->start;
	ok($source->accepts(q{UPDATE orders SET item = 'jam'}), 'a table can be updated, whoever else publishes it');
	$shop->service->stop;
	$source->run('CREATE SCHEMA depot CREATE TABLE shelves (id integer)');
	ok($source->accepts('UPDATE depot.shelves SET id = 1'), 'so can a keyless table made by CREATE SCHEMA');
	my %session = map { $_ => $source->session } qw(east west);
	$session{$_}->run('BEGIN ISOLATION LEVEL SERIALIZABLE') for qw(east west);
	$session{$_}->run("CREATE TABLE ${_}_rest PARTITION OF $_ DEFAULT") for qw(east west);
	ok($session{$_}->accepts('COMMIT'), "serializable DDL on $_ commits beside the other") for qw(east west);
};

done_testing;
