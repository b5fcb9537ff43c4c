#!/usr/bin/perl
# copy-again.t - copies after the first: a new target, resync, and rows that instar did not write
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $FOREIGN_ROWS = <<~'SQL';
	CREATE TABLE orders (id integer PRIMARY KEY, item varchar(20), quantity integer);
	INSERT INTO orders VALUES (1, 'outdated', 0), (50, 'not ours', 1);
	SQL

scenario 'a target that is added later' => sub ($shop) {
	my $feed = $shop->add_feed;
	$shop->start;
	$shop->replicate('ALTER TABLE orders ADD note text', q{INSERT INTO orders VALUES (2, 'jam', 1, 'gift')});
	$shop->service->stop;
	my $targets = $shop->add_sql_targets;
	$shop->source->run('DELETE FROM orders WHERE id = 1');
	$shop->start;
	is_replica($shop->source, $targets, 'the new target is copied');
	is_deeply($feed->summary, [ 'SELECT 1', 'AddColumn', 'INSERT 2', 'DELETE 1' ],
		'the old one is not copied again');
};

scenario 'resync' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->source->run(q{INSERT INTO orders VALUES (2, 'jam', 1)}, 'CREATE TABLE visits AS SELECT 1 AS page');
	$shop->start;
	$_->run(<<~'SQL') for @$targets;
		UPDATE orders SET item = 'damaged', id = 9 WHERE id = 1;
		UPDATE orders SET quantity = 0;
		INSERT INTO visits VALUES (1);
		SQL
	$shop->go_on('resync', 'public.orders', '--target', 'sqlite');
	rows_are($targets->[1], 'SELECT * FROM orders', [ '1|tea|2', '2|jam|1' ], '--target mends the named target');
	rows_are($targets->[0], 'SELECT id FROM orders', [ 2, 9 ], '--target leaves the others alone');
	$shop->go_on('resync', "public.$_") for qw(orders visits);
	is_replica($shop->source, $targets, 'changed, missing and stray rows are mended, with or without a key');
	my $unknown = $shop->command('resync', 'public.nowhere');
	isnt($unknown->status, 0, 'an unknown table is refused');
	mentions($unknown->stderr, ['nowhere'], 'the unknown table is named');
};

scenario 'resync of a table with kept columns' => sub ($shop) {
	my $targets = $shop->add_sql_targets(evolution => 'basic');
	$shop->start;
	$shop->replicate(q{ALTER TABLE orders ADD state text DEFAULT 'open'},
		'ALTER TABLE orders RENAME item TO product');
	$shop->go_on('resync', 'public.orders');
	is_replica($shop->source, $targets, 'the table is rebuilt in the shape of today');
};

for my $engine (qw(postgres sqlite)) {
	scenario "existing_rows: halt, in $engine" => sub ($shop) {
		my $add = "add_$engine";
		my $target = $shop->$add($engine);
		$target->run($FOREIGN_ROWS);
		$shop->service->start;
		mentions($shop->rests('halted'), [qw(orders resync existing_rows)], 'the halt names both ways out');
		rows_are($target, 'SELECT item FROM orders', [ 'outdated', 'not ours' ], 'the rows are untouched');
		$shop->go_on('resync', 'public.orders');
		is_replica($shop->source, $target, 'resync replaces them');
	};
}

for my $policy (qw(repair replace)) {
	scenario "existing_rows: $policy" => sub ($shop) {
		my $targets = $shop->add_sql_targets(existing_rows => $policy);
		$_->run($FOREIGN_ROWS) for @$targets;
		$shop->source->run(q{INSERT INTO orders VALUES (2, 'jam', 1)});
		$shop->start;
		is_replica($shop->source, $targets, 'the loaded table is made equal');
	};
}

scenario 'an empty table made by hand' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$_->run($FOREIGN_ROWS, 'DELETE FROM orders') for @$targets;
	$shop->start;
	is_replica($shop->source, $targets, 'it is filled without a halt');
};

done_testing;
