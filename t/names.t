#!/usr/bin/perl
# names.t - identifier_case and namespace decide the names on a target
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $LINES = 'CREATE TABLE "OrderLines" AS SELECT 1 AS "unitPrice"';
my %NAMES_IN_CASE = (
	auto => [qw(OrderLines unitPrice taxRate)],
	preserve => [qw(OrderLines unitPrice taxRate)],
	lower => [qw(orderlines unitprice taxrate)],
	upper => [qw(ORDERLINES UNITPRICE TAXRATE)],
	snake => [qw(order_lines unit_price tax_rate)],
);

for my $case (sort keys %NAMES_IN_CASE) {
	scenario "identifier_case: $case" => sub ($shop) {
		my ($table, @columns) = $NAMES_IN_CASE{$case}->@*;
		my $targets = $shop->add_sql_targets(identifier_case => $case);
		$shop->source->run($LINES);
		$shop->start;
		$shop->replicate('ALTER TABLE "OrderLines" ADD "taxRate" integer');
		columns_are($targets, $table, \@columns, 'copied and added names are in that case');
	};
}

scenario 'two columns that would become one' => sub ($shop) {
	my $targets = $shop->add_sql_targets(identifier_case => 'snake');
	$shop->source->run($LINES);
	$shop->start;
	$shop->source->run('ALTER TABLE "OrderLines" ADD unit_price integer DEFAULT 9');
	mentions($shop->rests('halted'), [qw(unitPrice unit_price)], 'the halt names both');
	rows_are($targets, 'SELECT * FROM order_lines', [1], 'the first is untouched');
};

scenario 'two tables that SQLite cannot tell apart' => sub ($shop) {
	my $local = $shop->add_sqlite('local');
	$shop->start;
	$shop->source->run('CREATE TABLE "Orders" AS SELECT 7 AS id');
	mentions($shop->rests('halted'), [qw(Orders orders)], 'the halt names both');
	rows_are($local, 'SELECT * FROM orders', ['1|tea|2'], 'the first is untouched');
};

scenario 'namespaces' => sub ($shop) {
	my $replica = $shop->add_postgres('replica', namespace => 'landing');
	my $local = $shop->add_sqlite('local');
	$shop->source->run('CREATE SCHEMA depot CREATE TABLE shelves (id integer)');
	$shop->start;
	tables_are($replica, [qw(depot.shelves landing.orders)], 'namespace moves the default namespace alone');
	tables_are($local, [qw(depot_shelves orders)], 'a target without namespaces gets schema_table');
	$shop->source->run('CREATE TABLE depot_shelves (id integer)');
	mentions($shop->rests('halted'), [qw(depot.shelves depot_shelves)],
		'a clash with such a name halts, naming both');
};

done_testing;
