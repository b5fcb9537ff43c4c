#!/usr/bin/perl
# rewrites.t - a rewrite of a table copies the values that it may have changed, and no others
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $WIDEN = 'ALTER TABLE orders ALTER quantity TYPE bigint';

for my $case (
	[ 'without USING', $WIDEN, [], 2 ],
	[ 'with USING', "$WIDEN USING quantity * 12", ['SELECT 1'], 24 ],
	[ 'with USING, in a DO block', "DO 'BEGIN $WIDEN USING quantity * 12; END'", ['SELECT 1'], 24 ],
) {
	my ($name, $statement, $copied, $quantity) = @$case;
	scenario "a wider integer $name" => sub ($shop) {
		my $targets = $shop->add_sql_targets;
		my $feed = $shop->add_feed;
		$shop->start;
		$shop->replicate($statement);
		my (undef, @later) = $feed->summary(OperationName => 'SELECT')->@*;
		is_deeply(\@later, $copied, @$copied ? 'the table is copied again' : 'nothing is copied');
		rows_are($targets, 'SELECT quantity FROM orders', [$quantity], 'the old row has the right value');
		is_replica($shop->source, $targets, 'the column has the new type');
	};
}

scenario 'basic: an added column is rewritten' => sub ($shop) {
	my $targets = $shop->add_sql_targets(evolution => 'basic');
	$shop->start;
	$shop->replicate('ALTER TABLE orders ADD price integer DEFAULT 3');
	$shop->replicate(q{INSERT INTO orders VALUES (2, 'jam', 1, 7)});
	$shop->replicate('ALTER TABLE orders ALTER price TYPE bigint USING price * 100');
	rows_are($targets, 'SELECT id, price FROM orders', [ '1|300', '2|700' ], 'old and new rows get its values');
};

scenario 'basic: the neighbour of an added column is rewritten' => sub ($shop) {
	my $targets = $shop->add_sql_targets(evolution => 'basic');
	$shop->start;
	$shop->replicate(q{ALTER TABLE orders ADD state text DEFAULT 'open'});
	$shop->replicate("$WIDEN USING quantity * 12");
	rows_are($targets, 'SELECT quantity, state FROM orders', ['24|NULL'], 'the added column stays NULL in old rows');
};

scenario 'VACUUM FULL after a column was added with a default' => sub ($shop) {
	my $feed = $shop->add_feed;
	$shop->start;
	$shop->replicate('ALTER TABLE orders ADD price integer DEFAULT 5');
	$shop->source->run('VACUUM FULL orders');
	$shop->restart(on_ddl => 'halt');
	is_deeply([ grep { !/^SELECT/ } $feed->summary->@* ], ['AddColumn'], 'it is no schema change');
};

scenario 'a rewrite while the event triggers are disabled' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	my @triggers = qw(_instar_on_command_end _instar_on_drop _instar_on_rewrite);
	$shop->start;
	$shop->source->run(map { "ALTER EVENT TRIGGER $_ DISABLE" } @triggers);
	$shop->source->run('ALTER TABLE orders ALTER quantity TYPE integer USING quantity * 12');
	$shop->replicate(map { "ALTER EVENT TRIGGER $_ ENABLE" } @triggers);
	is_replica($shop->source, $targets, 'the new values arrive');
};

done_testing;
