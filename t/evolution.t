#!/usr/bin/perl
# evolution.t - the evolution modes that keep what mirror would change: basic, archive and none
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

for my $mode (qw(basic archive)) {
	scenario "$mode: columns are added, renamed and dropped" => sub ($shop) {
		my $targets = $shop->add_sql_targets(evolution => $mode);
		$shop->source->run(q{ALTER TABLE orders ALTER item SET NOT NULL, ALTER item SET DEFAULT 'bread'});
		$shop->start;
		$shop->replicate(<<~'SQL');
			ALTER TABLE orders ADD state text NOT NULL DEFAULT 'open';
			INSERT INTO orders VALUES (2, 'jam', 1);
			ALTER TABLE orders RENAME quantity TO amount;
			ALTER TABLE orders DROP item;
			INSERT INTO orders VALUES (3, 5, 'paid');
			SQL
		columns_are($targets, 'orders', [qw(id item quantity state amount)],
			'columns are kept, and added last');
		rows_are($targets, 'SELECT * FROM orders',
			[ '1|tea|2|NULL|NULL', '2|jam|1|open|NULL', '3|NULL|NULL|paid|5' ],
			'old rows are NULL in new columns, and new rows in old ones');
	};

	scenario "$mode: types only widen, and constraints only relax" => sub ($shop) {
		my $targets = $shop->add_sql_targets(evolution => $mode);
		$shop->source->run('ALTER TABLE orders ALTER item SET NOT NULL, ADD CONSTRAINT one_each UNIQUE (item)');
		$shop->start;
		$shop->replicate(<<~'SQL');
			ALTER TABLE orders ALTER quantity TYPE bigint, ALTER item TYPE varchar(3);
			ALTER TABLE orders ALTER item DROP NOT NULL, DROP CONSTRAINT one_each;
			INSERT INTO orders VALUES (2, 'tea', 5000000000), (3, NULL, 1);
			ALTER TABLE orders ALTER quantity SET NOT NULL, ADD UNIQUE (quantity);
			SQL
		rows_are($targets, 'SELECT * FROM orders', [ '1|tea|2', '2|tea|5000000000', '3|NULL|1' ],
			'what the source now allows arrives');
		ok($_->accepts(q{INSERT INTO orders VALUES (8, 'longer than three', NULL), (9, 'x', 1)}),
			$_->label . ' still takes what the source now refuses') for @$targets;
	};

	scenario "$mode: tables" => sub ($shop) {
		my $targets = $shop->add_sql_targets(evolution => $mode);
		$shop->start;
		$shop->replicate(<<~'SQL');
			CREATE TABLE carts AS SELECT 1 AS id;
			TRUNCATE orders;
			ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (item);
			ALTER TABLE orders RENAME TO sales;
			INSERT INTO sales VALUES (2, 'jam', 1), (2, 'oil', 1);
			DROP TABLE carts;
			SQL
		tables_are($targets, [qw(carts sales)], 'tables are created and renamed, but not dropped');
		rows_are($targets, 'SELECT id, item FROM sales', [ '2|jam', '2|oil' ],
			'TRUNCATE and a new key are applied');
	};
}

scenario 'basic: another type' => sub ($shop) {
	my $targets = $shop->add_sql_targets(evolution => 'basic');
	my %type_for = (chr => 'text', int => 'integer', num => 'numeric', flt => 'float8', bool => 'boolean',
		date => 'date', time => 'time', ts => 'timestamptz', bin => 'bytea', json => 'jsonb');
	my @suffixes = sort keys %type_for;
	my $columns = join ', ', map { "to_$_ uuid" } @suffixes;
	$shop->source->run("CREATE TABLE kinds (id integer PRIMARY KEY, $columns)");
	$shop->start;
	$shop->replicate('ALTER TABLE orders ALTER quantity TYPE text',
		q{INSERT INTO orders VALUES (2, 'jam', 'a few')},
		map { "ALTER TABLE kinds ALTER to_$_ TYPE $type_for{$_} USING NULL" } @suffixes);
	rows_are($targets, 'SELECT id, quantity, quantity_chr FROM orders', [ '1|2|NULL', '2|NULL|a few' ],
		'new values go to a new column');
	columns_are($targets, 'kinds', [ 'id', map({ "to_$_" } @suffixes), map { "to_${_}_$_" } @suffixes ],
		'its suffix tells the kind of type');
	$shop->restart;
	$shop->replicate(q{INSERT INTO orders VALUES (3, 'oil', 'lots')});
	rows_are($targets, 'SELECT quantity_chr FROM orders WHERE id = 3', ['lots'],
		'a restart remembers the new column');
};

scenario 'archive: another type' => sub ($shop) {
	my $targets = $shop->add_sql_targets(evolution => 'archive');
	$shop->start;
	$shop->replicate(q{ALTER TABLE orders ALTER quantity TYPE text USING quantity || ' boxes'},
		q{INSERT INTO orders VALUES (2, 'jam', 'a few')});
	for my $target (@$targets) {
		my ($archived) = grep { /archived/ } $target->column_names('orders')->@*;
		like($archived, qr/^quantity_archived_20\d{12}$/,
			'the old column is renamed after the time of the change');
		rows_are($target, "SELECT id, quantity, $archived FROM orders", [ '1|2 boxes|2', '2|a few|NULL' ],
			'it keeps its values, and the new one is filled for old rows too');
	}
};

scenario 'none' => sub ($shop) {
	my $targets = $shop->add_sql_targets(evolution => 'none');
	$shop->start;
	is_replica($shop->source, $targets, 'the first copy still creates the table');
	$shop->replicate(<<~'SQL');
		ALTER TABLE orders ADD note text, ALTER quantity TYPE bigint;
		ALTER TABLE orders RENAME item TO product;
		INSERT INTO orders VALUES (2, 'jam', 1, 'gift');
		ALTER TABLE orders DROP quantity;
		INSERT INTO orders VALUES (3, 'oil');
		SQL
	rows_are($targets, 'SELECT * FROM orders', [ '1|tea|2', '2|NULL|1', '3|NULL|NULL' ],
		'columns stay as they are, and are NULL once their source is gone');
	is($shop->target('postgres')->value('SELECT pg_typeof(quantity) FROM orders'), 'integer', 'a type stays too');
	$shop->replicate('TRUNCATE orders', 'ALTER TABLE orders RENAME TO sales', 'DROP TABLE sales',
		'CREATE TABLE carts (id integer PRIMARY KEY)');
	tables_are($targets, ['orders'], 'no table is renamed, dropped or created');
	rows_are($targets, 'SELECT * FROM orders', [], 'TRUNCATE is applied');

	$shop->source->run('INSERT INTO carts VALUES (1)');
	mentions($shop->rests('halted'), ['carts'], 'rows for a missing table halt');
	$_->run('CREATE TABLE carts (id integer PRIMARY KEY)') for @$targets;
	$shop->go_on('resume');
	rows_are($targets, 'SELECT * FROM carts', [1], 'they arrive once the table is there');
};

scenario 'the mode changes across restarts' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->source->run(q{ALTER TABLE orders ADD first text DEFAULT 'a', ADD second text DEFAULT 'b'});
	$shop->start;
	$shop->configure_targets($targets, evolution => 'basic');
	$shop->restart;
	$shop->replicate('ALTER TABLE orders DROP first');
	columns_are($targets, 'orders', [qw(id item quantity first second)], 'basic holds from then on');
	$shop->configure_targets($targets, evolution => 'mirror');
	$shop->restart;
	$shop->replicate('ALTER TABLE orders RENAME second TO last', q{INSERT INTO orders VALUES (2, 'jam', 1, 'c')});
	rows_are($targets, 'SELECT id, last FROM orders', [ '1|b', '2|c' ], 'so does mirror');
};

done_testing;
