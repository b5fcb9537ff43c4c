#!/usr/bin/perl
# map.t - map and omit choose the names and the columns that a target gets
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

sub add_mapped_targets ($shop, %rule) {
	return $shop->add_sql_targets(map => { 'public.orders' => \%rule });
}

scenario 'table and columns' => sub ($shop) {
	my $targets = add_mapped_targets($shop, table => 'purchases', columns => { item => 'article' });
	$shop->start;
	tables_are($targets, ['purchases'], 'the table has its target name');
	$shop->replicate('ALTER TABLE orders ALTER item TYPE integer USING length(item), ADD note text',
		q{INSERT INTO orders VALUES (2, 77, 1, 'gift')});
	rows_are($targets, 'SELECT id, article, note FROM purchases', [ '1|3|NULL', '2|77|gift' ],
		'a mapped column is retyped under its target name');
	$shop->source->run('ALTER TABLE orders DROP item');
	mentions($shop->rests('halted'), [qw(item map)], 'dropping it halts');
	columns_are($targets, 'purchases', [qw(id article quantity note)], 'the column is still there');
};

scenario 'omit' => sub ($shop) {
	my $targets = add_mapped_targets($shop, omit => ['item']);
	my $whole = $shop->add_sqlite('whole');
	$shop->start;
	rows_are($targets, 'SELECT * FROM orders', ['1|2'], 'the column is not copied');
	$shop->replicate('ALTER TABLE orders RENAME item TO product', 'ALTER TABLE orders RENAME TO sales');
	$shop->restart;
	$shop->replicate(q{ALTER TABLE sales ADD item text DEFAULT 'new'}, q{INSERT INTO sales VALUES (2, 'jam', 1)});
	rows_are($targets, 'SELECT * FROM sales', [ '1|2', '2|1' ],
		'omit follows renames of the column and the table, and binds the next column of that name');
	is_replica($shop->source, $whole, 'other targets get every column');
};

scenario 'omit through an online schema change' => sub ($shop) {
	my $targets = add_mapped_targets($shop, omit => ['item']);
	$shop->start;
	$shop->replicate(<<~'SQL');
		CREATE TABLE orders_new (LIKE orders INCLUDING ALL);
		INSERT INTO orders_new SELECT * FROM orders;
		ALTER TABLE orders RENAME TO orders_old;
		ALTER TABLE orders_new RENAME TO orders;
		INSERT INTO orders VALUES (2, 'jam', 1);
		SQL
	rows_are($targets, 'SELECT * FROM orders', [ '1|2', '2|1' ], 'it binds the table that takes the name');
	columns_are($targets, 'orders_old', [qw(id quantity)], 'and stays with the one that gave it up');
};

scenario 'only' => sub ($shop) {
	my $rules = { 'public.orders' => { only => [qw(id quantity)] } };
	my $targets = $shop->add_sql_targets(map => $rules);
	my $feed = $shop->add_feed('feed', map => $rules);
	$shop->start;
	$shop->replicate('ALTER TABLE orders ADD note text', 'ALTER TABLE orders RENAME quantity TO amount',
		q{UPDATE orders SET amount = 5, note = 'gift'});
	columns_are($targets, 'orders', [qw(id amount)], 'a new column stays behind, and a renamed one does not');
	is_deeply(($feed->events)[-1]{data}, { id => 1, amount => 5 }, 'a feed gets the same columns');
	unlike($feed->text, qr/"(?:tea|gift)"/, 'the other values are nowhere in it');
	$shop->replicate('ALTER TABLE orders RENAME note TO quantity');
	rows_are($targets, 'SELECT * FROM orders', ['1|5|gift'], 'a column that takes a listed name comes with its values');
};

scenario "the source's omit" => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->source->run('ALTER TABLE orders ADD card_number text',
		q{UPDATE orders SET card_number = 'private-' || id});
	$shop->start(omit => ['*.card*']);
	$shop->replicate(<<~'SQL');
		ALTER TABLE orders RENAME card_number TO payment;
		ALTER TABLE orders ADD card_holder text;
		INSERT INTO orders VALUES (2, 'jam', 1, 'private-2', 'private-3');
		SQL
	rows_are($targets, 'SELECT * FROM orders', [ '1|tea|2', '2|jam|1' ], 'matching columns reach no target');
	is_deeply([ grep { read_file($_) =~ /private-\d/ } $shop->service->state_files ], [], 'nor the journal');
};

scenario 'a column is mapped later, under basic' => sub ($shop) {
	my $targets = $shop->add_sql_targets(evolution => 'basic');
	$shop->start;
	$shop->configure_targets($targets, map => { 'public.orders' => { columns => { item => 'product' } } });
	$shop->restart;
	columns_are($targets, 'orders', [qw(id product quantity)], 'the column is renamed, not kept');
	rows_are($targets, 'SELECT product FROM orders', ['tea'], 'it has its values');
};

done_testing;
