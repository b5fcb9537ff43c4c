#!/usr/bin/perl
# copy-differences.t - a copy into a table that has rows writes only those that differ, and keeps no reader from them
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $VISITS = <<~'SQL';
	CREATE TABLE visits (page varchar(9), hits integer);
	INSERT INTO visits VALUES ('home', 1), ('home', 1), ('help', 2), ('shop', 3);
	SQL

scenario 'existing_rows: repair' => sub ($shop) {
	my $targets = $shop->add_sql_targets(existing_rows => 'repair');
	my ($postgres) = @$targets;
	$shop->source->run($VISITS, q{INSERT INTO orders VALUES (2, 'jam', 1), (3, 'oil', 1)});
	$_->run($VISITS, <<~'SQL') for @$targets;
		UPDATE visits SET hits = 9 WHERE page = 'help';
		CREATE TABLE orders (id integer PRIMARY KEY, item varchar(20), quantity integer);
		INSERT INTO orders VALUES (1, 'tea', 2), (2, 'outdated', 1), (50, 'not ours', 1);
		SQL
	my $right_rows = 'SELECT xmin FROM orders WHERE id = 1 UNION ALL SELECT xmin FROM visits WHERE hits IN (1, 3)';
	my $versions = $postgres->rows($right_rows);
	$shop->start;
	is_replica($shop->source, $targets, 'the loaded tables are made equal');
	rows_are($postgres, $right_rows, $versions, 'the rows that were right are as they were, with a key or none');
	is($shop->report('mon')->{targets}{sqlite}{rows}, 3, 'only three rows were written');
};

scenario 'resync leaves tables readable' => sub ($shop) {
	my $targets = $shop->add_sql_targets(evolution => 'basic');
	my ($postgres) = @$targets;
	$shop->source->run($VISITS, 'CREATE INDEX ON orders (quantity)');
	$shop->start;

	# A reader's open transaction would hold up a TRUNCATE, and all later readers behind that.
	my $reader = $postgres->session;
	$postgres->run('UPDATE visits SET hits = 0', 'UPDATE orders SET quantity = 0');
	$reader->run('BEGIN ISOLATION LEVEL REPEATABLE READ', 'SELECT FROM visits, orders');
	$shop->go_on('resync');
	rows_are($reader, 'SELECT count(*) FROM visits WHERE hits = 0', [4], 'an open transaction sees the old rows');
	$reader->run('COMMIT');
	is_replica($shop->source, $targets, 'a later one sees the new');

	# The new name's column is added last, so each column after the key has to be made anew.
	$shop->replicate('ALTER TABLE orders RENAME item TO product', q{UPDATE orders SET product = 'mate'});
	my $lock = $shop->source->session;
	$lock->run('BEGIN', 'LOCK orders');
	$shop->command('resync', 'orders')->must_succeed;
	for my $target (@$targets) {
		poll_until('the table has its new shape',
			sub { "@{ $target->column_names('orders') }" eq 'id product quantity' });
	}
	rows_are($targets, 'SELECT * FROM orders', ['1|mate|2'], 'columns that move keep their values meanwhile');
	$lock->run('COMMIT');
	$shop->catch_up;
	is_replica($shop->source, $targets, 'the table is rebuilt in the shape of today');
};

done_testing;
