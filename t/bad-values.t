#!/usr/bin/perl
# bad-values.t - on_bad_value: what becomes of a value that its target column cannot hold
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

# SQLite enforces no length or range, so only PostgreSQL meets such values.
sub outgrow_target ($shop, $policy) {
	my $replica = $shop->add_postgres('replica', evolution => 'none', on_bad_value => $policy);
	$shop->start;
	$shop->source->run(<<~'SQL');
		ALTER TABLE orders ALTER item TYPE text, ALTER quantity TYPE bigint;
		INSERT INTO orders VALUES (2, 'jam', 1);
		INSERT INTO orders VALUES (3, 'a very long name for some oil', 1),
			(4, 'rye', 5000000000), (5, 'egg', 6);
		SQL
	return $replica;
}

scenario 'halt' => sub ($shop) {
	my $replica = outgrow_target($shop, 'halt');
	mentions($shop->rests('halted'), [qw(replica orders item on_bad_value)],
		'the halt names the column and the setting');
	rows_are($replica, 'SELECT id FROM orders WHERE id > 2', [], 'no part of that transaction is written');
	$replica->run('ALTER TABLE orders ALTER item TYPE text, ALTER quantity TYPE bigint');
	$shop->go_on('resume');
	is_replica($shop->source, $replica, 'the rows arrive once the columns are wide enough');
};

scenario 'set_null' => sub ($shop) {
	my $replica = outgrow_target($shop, 'set_null');
	$shop->catch_up;
	rows_are($replica, 'SELECT * FROM orders', [ '1|tea|2', '2|jam|1', '3|NULL|1', '4|rye|NULL', '5|egg|6' ],
		'only the bad values are NULL');
};

scenario 'set_aside' => sub ($shop) {
	my $replica = outgrow_target($shop, 'set_aside');
	$shop->catch_up;
	$shop->crash('service');
	$shop->catch_up;
	rows_are($replica, 'SELECT id FROM orders', [ 1, 2, 5 ], 'the good rows arrive');
	is($replica->value('SELECT count(*) FROM _instar_rejected'), 2, 'each bad row is set aside once');
	mentions(join("\n", $replica->rows('SELECT * FROM _instar_rejected')->@*),
		[ 'orders', 'a very long name for some oil', '5000000000' ], 'with its table and its values');
};

scenario 'a value that the target would round' => sub ($shop) {
	$shop->add_postgres('replica', evolution => 'none');
	$shop->source->run('ALTER TABLE orders ADD price numeric(6, 2)');
	$shop->start;
	$shop->source->run('ALTER TABLE orders ALTER price TYPE numeric(9, 4)',
		q{INSERT INTO orders VALUES (2, 'jam', 1, 0.125)});
	mentions($shop->rests('halted'), ['price'], 'it is a bad value too');
};

done_testing;
