#!/usr/bin/perl
# archived-tables.t - a table is archived where a copy or a new key would destroy what only the target has
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

sub archived_rows_are ($targets, $query, $rows, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my ($table) = $query =~ /FROM (\w+)/;
	for my $target (ref $targets eq 'ARRAY' ? @$targets : $targets) {
		my @archived = grep { /^${table}_archived_\d{14}$/ } keys $target->tables->%*;
		is(scalar @archived, 1, "$table is archived once (" . $target->label . ')') or next;
		rows_are($target, $query =~ s/FROM \w+/FROM $archived[0]/r, $rows, $name);
	}
	return;
}

my $STATE = q{CASE WHEN _instar_deleted THEN 'deleted' ELSE 'live' END};
my $PEOPLE = <<~'SQL';
	CREATE TABLE people (name text, age integer, town text);
	INSERT INTO people VALUES ('ann', 30, 'Oslo');
	SQL

scenario 'a retype copies a keyless table with a kept column' => sub ($shop) {
	my $targets = $shop->add_sql_targets(evolution => 'archive');
	$shop->source->run($PEOPLE);
	$shop->start;
	$shop->replicate('ALTER TABLE people DROP town');
	$shop->replicate(q{ALTER TABLE people ALTER age TYPE text USING age || ' years'});
	rows_are($targets, 'SELECT * FROM people', ['ann|30 years'], 'the new table has the values of the source');
	archived_rows_are($targets, 'SELECT name, town FROM people', ['ann|Oslo'], 'the kept values are archived');
};

scenario 'a keyless table with a kept column is included again' => sub ($shop) {
	my $targets = $shop->add_sql_targets(evolution => 'basic');
	$shop->source->run($PEOPLE);
	$shop->start;
	$shop->replicate('ALTER TABLE people DROP town');
	$shop->go_on('exclude', 'people');
	$shop->go_on('include', 'people');
	rows_are($targets, 'SELECT * FROM people', ['ann|30'], 'the new table has the shape of the source');
	archived_rows_are($targets, 'SELECT * FROM people', ['ann|30|Oslo'], 'the kept values are archived');
};

scenario 'a table with kept rows is included again' => sub ($shop) {
	my $targets = $shop->add_sql_targets(on_destroy => 'keep');
	$shop->start;
	$shop->replicate('TRUNCATE orders', q{INSERT INTO orders VALUES (2, 'jam', 1)});
	$shop->go_on('exclude', 'orders');
	$shop->replicate('DELETE FROM orders');
	$shop->go_on('include', 'orders');
	rows_are($targets, 'SELECT * FROM orders', [], 'the new table is as empty as the source');
	archived_rows_are($targets, 'SELECT * FROM orders', [ '1|tea|2', '2|jam|1' ], 'the kept rows are archived');
};

scenario 'kept rows in a table that instar may not rename' => sub ($shop) {
	my $target = $shop->add_postgres('replica', on_destroy => 'keep', evolution => 'none');
	$shop->source->run($PEOPLE);
	$shop->start;
	$shop->replicate('TRUNCATE people');
	$shop->go_on('exclude', 'people');
	$shop->command('include', 'people')->must_succeed;
	mentions($shop->rests('halted'), [qw(people kept resync)], 'the copy halts, and names the way out');
	rows_are($target, 'SELECT * FROM people', ['ann|30|Oslo'], 'the kept rows are untouched');
};

scenario 'a new key that a deleted row would duplicate' => sub ($shop) {
	my $targets = $shop->add_sql_targets(write_mode => 'soft_delete');
	$shop->source->run('CREATE TABLE tags (id integer, label text)');
	$shop->source->run(q{INSERT INTO tags VALUES (1, 'good'), (1, 'double')});
	$shop->start;
	$shop->replicate(q{DELETE FROM tags WHERE label = 'double'}, 'ALTER TABLE tags ADD PRIMARY KEY (id)');
	$shop->replicate(q{UPDATE tags SET label = 'new'});
	rows_are($targets, "SELECT id, label, $STATE FROM tags", ['1|new|live'], 'the new table follows by its key');
	archived_rows_are($targets, "SELECT label, $STATE FROM tags", [ 'good|live', 'double|deleted' ],
		'the deleted row is archived');
};

scenario 'a new key that is NULL in a deleted row' => sub ($shop) {
	my $targets = $shop->add_sql_targets(write_mode => 'soft_delete');
	$shop->source->run('INSERT INTO orders VALUES (2, NULL, 1)');
	$shop->start;
	$shop->replicate('DELETE FROM orders WHERE id = 2');
	$shop->replicate('ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (item)');
	rows_are($targets, "SELECT id, item, $STATE FROM orders", ['1|tea|live'], 'the new table has the live row');
	archived_rows_are($targets, "SELECT id, item, $STATE FROM orders", [ '1|tea|live', '2|NULL|deleted' ],
		'the deleted row is archived');
};

scenario 'soft_delete becomes upsert' => sub ($shop) {
	my $targets = $shop->add_sql_targets(write_mode => 'soft_delete');
	$shop->start;
	$shop->replicate('DELETE FROM orders');
	$shop->configure_targets($targets, write_mode => 'upsert');
	$shop->restart;
	rows_are($targets, 'SELECT * FROM orders', [], 'the deleted row does not come back');
	archived_rows_are($targets, "SELECT item, $STATE FROM orders", ['tea|deleted'], 'the deleted row is archived');
};

scenario 'a new table takes the name of an excluded one' => sub ($shop) {
	my $local = $shop->add_sqlite('local');
	$shop->start;
	$shop->source->run('CREATE TABLE "Orders" (code integer PRIMARY KEY)');
	$shop->rests('halted');
	$shop->command('exclude', 'orders')->must_succeed;
	$shop->go_on('resume');
	columns_are($local, 'Orders', ['code'], 'the new table has the name');
	archived_rows_are($local, 'SELECT * FROM orders', ['1|tea|2'], 'the excluded table is archived');
};

done_testing;
