#!/usr/bin/perl
# selection.t - which tables are replicated, and how they come and go
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $CARTS = 'CREATE TABLE carts (id integer PRIMARY KEY); INSERT INTO carts VALUES (1)';

scenario 'tables and exclude' => sub ($shop) {
	my $replica = $shop->add_postgres('replica');
	$shop->source->run($CARTS, 'CREATE TABLE order_drafts (id integer)',
		'CREATE SCHEMA depot CREATE TABLE shelves (id integer) CREATE TABLE orders_out (id integer)',
		'CREATE SCHEMA attic CREATE TABLE orders (id integer)');
	$shop->start(tables => [ 'order*', 'depot.*' ], exclude => ['*.*_drafts']);
	tables_are($replica, [qw(orders depot.shelves depot.orders_out)],
		'a pattern without a dot means the default namespace, and exclude wins');
};

scenario 'tables that start and stop matching' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->source->run('CREATE SCHEMA attic', 'CREATE TABLE attic.boxes AS SELECT 7 AS id',
		'CREATE TABLE tmp_carts AS SELECT 1 AS id');
	$shop->start(tables => ['public.*'], exclude => ['tmp_*']);
	$shop->replicate('ALTER TABLE tmp_carts RENAME TO carts', 'ALTER TABLE attic.boxes SET SCHEMA public',
		'INSERT INTO carts VALUES (2)');
	is_replica($shop->source, $targets, 'a table that is renamed or moved into the selection is copied');
	$shop->replicate('ALTER TABLE orders RENAME TO tmp_orders', q{UPDATE tmp_orders SET id = 2, item = 'jam'},
		'ALTER TABLE tmp_orders DROP quantity');
	rows_are($targets, 'SELECT * FROM orders', ['1|tea|2'], 'one that leaves it stays as it was');
	$shop->replicate('ALTER TABLE tmp_orders RENAME TO orders');
	is_replica($shop->source, $targets, 'and is copied again when it comes back');
};

scenario 'the selection changes across restarts' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->source->run($CARTS);
	$shop->start(tables => ['orders']);
	$shop->restart(tables => ['carts']);
	$shop->replicate('DELETE FROM orders', 'INSERT INTO carts VALUES (2)');
	rows_are($targets, 'SELECT id FROM carts', [ 1, 2 ], 'a newly selected table is copied');
	rows_are($targets, 'SELECT id FROM orders', [1], 'one that is no longer selected stays');
	$shop->restart(tables => ['*']);
	is_replica($shop->source, $targets, 'and is copied again when it comes back');
};

scenario 'the commands exclude and include' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->start;
	$shop->go_on('exclude', 'public.orders');
	$shop->crash('service');
	$shop->replicate('ALTER TABLE orders RENAME item TO product', 'UPDATE orders SET id = 2');
	rows_are($targets, 'SELECT id, item FROM orders', ['1|tea'], 'an exclusion outlives a crash');
	mentions($shop->command('status')->stdout, ['Excluded by command: public.orders'], 'and status shows it');
	$shop->go_on('include', 'public.orders');
	is_replica($shop->source, $targets, 'include copies the table again, in its new shape');
};

scenario 'new_tables: false' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->start(new_tables => false);
	$shop->replicate($CARTS, 'ALTER TABLE orders RENAME TO sales');
	$shop->restart;
	tables_are($targets, ['sales'], 'a new table is left out, also after a restart; a renamed one is not new');
};

scenario 'snapshot: false' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	my $feed = $shop->add_feed;
	$shop->source->run(q{INSERT INTO orders VALUES (2, 'jam', 1), (3, 'oil', 1)});
	$shop->start(snapshot => false);
	rows_are($targets, 'SELECT * FROM orders', [], 'the table is created empty');
	$shop->replicate(q{INSERT INTO orders VALUES (4, 'rye', 1)}, 'DELETE FROM orders WHERE id = 3',
		'UPDATE orders SET quantity = 9 WHERE id = 2');
	rows_are($targets, 'SELECT * FROM orders', [ '2|jam|9', '4|rye|1' ], 'it gets the rows that are written later');
	is_deeply($feed->summary, [ 'INSERT 4', 'DELETE 3', 'UPDATE 2' ], 'the feed has only changes');
};

done_testing;
