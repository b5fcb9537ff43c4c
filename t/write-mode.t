#!/usr/bin/perl
# write-mode.t - soft_delete and append never remove a row
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $MARKED = q{SELECT id, item, CASE WHEN _instar_deleted THEN 'deleted' ELSE 'live' END FROM orders};

scenario 'soft_delete' => sub ($shop) {
	my $targets = $shop->add_sql_targets(write_mode => 'soft_delete');
	$shop->source->run('ALTER TABLE orders ADD UNIQUE (item)');
	$shop->start;
	$shop->replicate(q{BEGIN; INSERT INTO orders VALUES (2, 'jam', 1); DELETE FROM orders; COMMIT});
	rows_are($targets, $MARKED, [ '1|tea|deleted', '2|jam|deleted' ],
		'deleted rows are marked, even short-lived ones');
	$shop->replicate(q{INSERT INTO orders VALUES (1, 'oil', 1), (3, 'jam', 1)});
	rows_are($targets, $MARKED, [ '1|oil|live', '2|jam|deleted', '3|jam|live' ],
		'a key comes back to life, and a unique value can be used again');
	$shop->go_on('resync', 'public.orders');
	rows_are($targets, $MARKED, [ '1|oil|live', '2|jam|deleted', '3|jam|live' ], 'resync keeps deleted rows');
	$shop->replicate('TRUNCATE orders');
	rows_are($targets, $MARKED, [ '1|oil|deleted', '2|jam|deleted', '3|jam|deleted' ], 'TRUNCATE marks every row');
	$shop->replicate('DROP TABLE orders');
	rows_are($targets, 'SELECT id FROM orders', [ 1, 2, 3 ], 'DROP TABLE removes nothing');
};

scenario 'append' => sub ($shop) {
	my $targets = $shop->add_sql_targets(write_mode => 'append');
	my @history = ('read|1', 'update|1', 'update|1', 'insert|2', 'delete|1');
	$shop->start;
	$shop->replicate(<<~'SQL');
		BEGIN;
		UPDATE orders SET quantity = 3;
		UPDATE orders SET quantity = 4;
		INSERT INTO orders VALUES (2, 'jam', 1);
		DELETE FROM orders WHERE id = 1;
		COMMIT;
		SQL
	for my $target (@$targets) {
		my @rows = $target->query(q{SELECT _instar_op || '|' || id FROM orders ORDER BY _instar_position});
		is_deeply([ map { $_->[0] } @rows ], \@history,
			$target->label . ' has every change, ordered by position');
	}
	rows_are($targets, q{SELECT quantity FROM orders WHERE _instar_op = 'update'}, [ 3, 4 ],
		'no step is merged away');
	rows_are($targets, q{SELECT count(DISTINCT _instar_commit_time) FROM orders WHERE _instar_op <> 'read'}, [1],
		'the changes of a transaction share its commit time');
	$shop->crash('service');
	$shop->catch_up;
	$shop->go_on('resync', 'public.orders');
	$shop->replicate('TRUNCATE orders', 'DROP TABLE orders');
	rows_are($targets, 'SELECT _instar_op, id FROM orders', [ @history, 'read|2' ],
		'the history outlives a crash, resync, TRUNCATE and DROP TABLE');
};

scenario 'append and a value that an update leaves out' => sub ($shop) {
	my $targets = $shop->add_sql_targets(write_mode => 'append');
	$shop->source->run('ALTER TABLE orders ADD terms text, ALTER terms SET STORAGE EXTERNAL',
		q{UPDATE orders SET terms = repeat('x', 9000)});
	$shop->start;
	$shop->replicate('UPDATE orders SET quantity = 3');
	rows_are($targets, 'SELECT _instar_op, length(terms) FROM orders', [ 'read|9000', 'update|9000' ],
		'every row of the history is whole');
};

scenario 'upsert becomes soft_delete across a restart' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->source->run(q{INSERT INTO orders VALUES (2, 'jam', 1), (3, 'oil', 1)});
	$shop->start;
	$shop->replicate('DELETE FROM orders WHERE id = 1');
	$shop->configure_targets($targets, write_mode => 'soft_delete');
	$shop->restart;
	$shop->replicate('DELETE FROM orders WHERE id = 2');
	rows_are($targets, $MARKED, [ '2|jam|deleted', '3|oil|live' ], 'the new mode holds from then on');
};

scenario 'append and a change of key' => sub ($shop) {
	my $targets = $shop->add_sql_targets(write_mode => 'append');
	$shop->start;
	$shop->replicate('UPDATE orders SET id = 2');
	rows_are($targets, 'SELECT _instar_op, id FROM orders', [ 'read|1', 'delete|1', 'insert|2' ],
		'the old key is deleted and the new one inserted');
};

scenario 'soft_delete and a citext key that changes case' => sub ($shop) {
	my $target = $shop->add_postgres('replica', write_mode => 'soft_delete');
	$_->run('CREATE EXTENSION citext') for $shop->source, $target;
	$shop->source->run('CREATE TABLE users (name citext PRIMARY KEY, visits integer)');
	$shop->source->run(q{INSERT INTO users VALUES ('ann', 1), ('bob', 1)});
	$shop->start;
	$shop->replicate(<<~'SQL');
		BEGIN;
		UPDATE users SET visits = 2 WHERE name = 'bob';
		UPDATE users SET name = 'Ann' WHERE name = 'ann';
		COMMIT;
		SQL
	rows_are($target, 'SELECT name, visits FROM users WHERE NOT _instar_deleted', [ 'Ann|1', 'bob|2' ],
		'the row is live, in its new spelling');
};

done_testing;
