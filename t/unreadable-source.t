#!/usr/bin/perl
# unreadable-source.t - what cannot be read from the source is reported, and never passed over
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

scenario 'an unlogged partition' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->source->run(<<~'SQL');
		CREATE TABLE visits (id integer PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE UNLOGGED TABLE visits_rest PARTITION OF visits DEFAULT;
		INSERT INTO visits VALUES (1);
		SQL
	$shop->service->start;
	ok($shop->retries_because(qr/public[.]visits_rest .* unlogged/), 'the pipeline retries, naming the partition');
	$shop->replicate('ALTER TABLE visits_rest SET LOGGED', 'INSERT INTO visits VALUES (2)');
	is_replica($shop->source, $targets, 'it goes on once the partition is logged');
};

scenario 'a generated column that cannot be computed' => sub ($shop) {
	my $local = $shop->add_sqlite('local');
	$shop->source->run(<<~'SQL');
		CREATE FUNCTION twice(integer) RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2';
		CREATE FUNCTION weigh(integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN twice($1); END';
		ALTER TABLE orders ADD weight integer GENERATED ALWAYS AS (weigh(quantity)) STORED;
		SQL
	$shop->start;
	$shop->source->run(q{INSERT INTO orders VALUES (2, 'jam', 3)});

	# From 18 on, the log has the stored values.
	if ($shop->source->server->major_version < 18) {
		mentions($shop->rests('halted'), [qw(weight search_path omit)], 'the halt names it, and both ways out');
		$shop->source->run('ALTER FUNCTION weigh SET search_path = public');
		$shop->command('resume')->must_succeed;
	}
	$shop->catch_up;
	rows_are($local, 'SELECT id, weight FROM orders', [ '1|4', '2|6' ], 'the row arrives with its value');
};

scenario 'a source that was restored from a backup' => sub ($shop) {
	my $server = Test::Instar::PostgresServer->new;
	my $source = $shop->use_source($server->create_database('source'));
	my $local = $shop->add_sqlite('local');
	$source->run('CREATE TABLE visits (id integer PRIMARY KEY)', 'INSERT INTO visits VALUES (1)');
	$shop->start;
	$shop->service->stop;
	$server->back_up;
	$shop->start;
	$shop->replicate('INSERT INTO visits SELECT generate_series(100, 2000)', 'DELETE FROM visits WHERE id >= 100');
	$shop->service->stop;
	$server->restore;

	# The new log grows past the place that the journal has reached.
	$source->run('INSERT INTO visits VALUES (2)', 'SELECT pg_switch_wal()', 'INSERT INTO visits VALUES (3)');
	$shop->service->start;
	mentions($shop->rests('halted'), [qw(restored resync)], 'the pipeline halts, and says how to start over');
	rows_are($local, 'SELECT id FROM visits', [1], 'no row from beyond the gap is applied');
	$shop->go_on('resync');
	$shop->replicate('INSERT INTO visits VALUES (4)');
	is_replica($source, $local, 'resync brings the target to the restored source');
	$shop->service->stop;
	$server->stop;
};

done_testing;
