#!/usr/bin/perl
# source-policy.t - what the source's on_ddl does with a schema change
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

# One transaction, so that a stop falls inside it.
my $MIGRATION = <<~'SQL';
	BEGIN;
	INSERT INTO orders VALUES (2, 'jam', 1);
	ALTER TABLE orders ADD note text;
	INSERT INTO orders VALUES (3, 'oil', 1, 'gift');
	COMMIT;
	SQL
my @ROWS_BEFORE = ('1|tea|2', '2|jam|1');

scenario 'ignore' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	my $feed = $shop->add_feed;
	$shop->start(on_ddl => 'ignore');
	$shop->replicate($MIGRATION, 'ALTER TABLE orders DROP item', q{INSERT INTO orders VALUES (4, 5, 'late')});
	rows_are($targets, 'SELECT * FROM orders', [ @ROWS_BEFORE, '3|oil|1', '4|NULL|5' ],
		'tables keep their shape, and get the columns that they have');
	is_deeply($feed->summary(OperationType => 'DDL'), [], 'the feed is not told');
	is_deeply(($feed->events)[-1]{data}, { id => 4, quantity => 5, note => 'late' },
		'its rows follow the new schema');
	is($shop->report('mon')->{ignored_ddl}, 2, 'the changes are counted');
};

scenario 'halt, until the policy changes' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->start(on_ddl => 'halt');
	$shop->source->run($MIGRATION);
	mentions($shop->rests('halted'), [ 'public.orders', 'ADD note', 'on_ddl', 'skip-ddl' ],
		'the reason has the table, the statement, the setting and a way out');
	rows_are($targets, 'SELECT * FROM orders', \@ROWS_BEFORE,
		'all before the change is applied, and nothing after');
	exits($shop->command('resume'), 3, 'resume meets the change again');
	exits($shop->command('status'), 0, 'status itself succeeds during a halt');
	$shop->restart(on_ddl => 'process');
	is_replica($shop->source, $targets, 'a restart under another policy lets the change through');
};

scenario 'halt, until skip-ddl' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->start(on_ddl => 'halt');
	$shop->source->run($MIGRATION, 'TRUNCATE orders');
	$shop->rests('halted');
	exits($shop->command('skip-ddl'), 0, 'skip-ddl succeeds');
	mentions($shop->rests('halted'), ['TRUNCATE'], 'it skips one change only, and TRUNCATE counts as one');
	$shop->go_on('skip-ddl');
	rows_are($targets, 'SELECT * FROM orders', [ @ROWS_BEFORE, '3|oil|1' ], 'rows pass, the changes do not');
	is($shop->report('mon')->{ignored_ddl}, 2, 'both are counted as ignored');
};

scenario 'halt, until the table is excluded' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->source->run('CREATE TABLE carts (id integer PRIMARY KEY)');
	$shop->start(on_ddl => 'halt');
	$shop->source->run($MIGRATION, 'INSERT INTO carts VALUES (1)', 'ALTER TABLE orders DROP item');
	$shop->rests('halted');
	exits($shop->command('exclude', 'public.orders'), 0, 'a table can be excluded during a halt');
	$shop->go_on('resume');
	rows_are($targets, 'SELECT * FROM orders', \@ROWS_BEFORE, 'the exclusion reaches what is already journaled');
	rows_are($targets, 'SELECT * FROM carts', [1], 'the other tables go on');
};

scenario 'quiesce' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	my $feed = $shop->add_feed;
	$shop->start(on_ddl => 'quiesce');
	$shop->source->run($MIGRATION);
	mentions($shop->rests('quiesced'), [ 'public.orders', 'ADD COLUMN "note"', 'resume' ],
		'the reason has the table, the DDL that makes it fit, and the way on');
	rows_are($targets, 'SELECT * FROM orders', \@ROWS_BEFORE,
		'all before the change is applied, and nothing after');
	$shop->service->stop;
	$shop->service->start;
	mentions($shop->rests('quiesced'), ['public.orders'], 'a restart leaves the pipeline quiesced');
	$shop->target('postgres')->run('ALTER TABLE orders ADD note text');
	$shop->go_on('resume');
	is_replica($shop->source, $targets->[0], 'a writer finds the column that the operator added');
	rows_are($targets->[1], 'SELECT * FROM orders', [ @ROWS_BEFORE, '3|oil|1' ], 'the change is not sent again');
	is_deeply($feed->summary, [ 'SELECT 1', 'INSERT 2', 'INSERT 3' ], 'nor does the feed get it');
};

scenario 'changes that concern no replicated table' => sub ($shop) {
	my $targets = $shop->add_sql_targets(on_ddl => 'halt');
	$shop->start(on_ddl => 'halt', exclude => ['public.tmp_*']);
	$shop->replicate(<<~'SQL');
		CREATE VIEW large_orders AS SELECT id FROM orders WHERE quantity > 9;
		CREATE MATERIALIZED VIEW totals AS SELECT sum(quantity) FROM orders;
		REFRESH MATERIALIZED VIEW totals;
		CREATE FUNCTION answer() RETURNS integer LANGUAGE sql AS 'SELECT 42';
		CREATE SEQUENCE tickets;
		GRANT SELECT ON orders TO PUBLIC;
		COMMENT ON TABLE orders IS 'what was ordered';
		VACUUM FULL orders;
		CREATE TEMPORARY TABLE scratch (id integer);
		CREATE TABLE tmp_import AS SELECT * FROM orders;
		ALTER TABLE tmp_import DROP item;
		TRUNCATE tmp_import;
		UPDATE orders SET quantity = 3;
		SQL
	tables_are($targets, ['orders'], 'nothing is created');
	rows_are($targets, 'SELECT * FROM orders', ['1|tea|3'], 'nothing halts');
	is_deeply($shop->report('mon')->{ddl_by_table}, {}, 'nothing is counted');
};

done_testing;
