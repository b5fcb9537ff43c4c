#!/usr/bin/perl
# feed.t - the form of JSON events
use v5.36;
use utf8;
use lib 't/lib';
use Test::More;
use Test::Instar;
use List::Util qw(uniq);

scenario 'row events' => sub ($shop) {
	my $feed = $shop->add_feed;
	$shop->start;
	$shop->replicate(<<~'SQL');
		BEGIN;
		INSERT INTO orders VALUES (2, E'crème\n"brûlée"', NULL);
		UPDATE orders SET id = 3 WHERE id = 1;
		COMMIT;
		DELETE FROM orders WHERE id = 3;
		SQL
	is_deeply($feed->summary, [ 'SELECT 1', 'INSERT 2', 'UPDATE 3', 'DELETE 3' ],
		'there is one line for each row, and none for a table that the first copy finds');
	my (undef, $insert, $update, $delete) = map { +{ %$_, $_->{metadata}->%* } } $feed->events;
	is_deeply([ $insert->@{qw(data before)} ],
		[ { id => 2, item => qq{crème\n"brûlée"}, quantity => undef }, undef ],
		'an insert has the row, and no before');
	like($feed->text, qr/"data":\{"id":1,"item":"tea","quantity":2\}/,
		'columns keep their order, and numbers are numbers');
	is($update->{before}{id}, 1, 'an update has the old key');
	is_deeply([ $insert->@{qw(OperationType TableName SchemaName SchemaVersion)} ],
		[qw(DML public.orders public 1)],
		'the metadata names the table and its version');
	ok(defined $insert->{Key}, 'it has the key');
	like($insert->{TimeStamp}, qr/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z$/, 'it has the time, in UTC');
	is($update->{TransactionId}, $insert->{TransactionId}, 'rows of one transaction share its id');
	isnt($delete->{TransactionId}, $insert->{TransactionId}, 'the next transaction has another');
	my @positions = map { $_->{metadata}{Position} } $feed->events;
	is_deeply(\@positions, [ uniq sort @positions ], 'positions order the events as text');
};

scenario 'schema change events' => sub ($shop) {
	my $feed = $shop->add_feed;
	my @expected = (
		[ 'ALTER TABLE orders ADD note text', 'AlterColumns', 'AddColumn' ],
		[ 'ALTER TABLE orders ALTER item TYPE text', 'AlterColumns', 'AlterColumn' ],
		[ 'ALTER TABLE orders RENAME note TO remark', 'AlterColumns', 'RenameColumn' ],
		[ 'ALTER TABLE orders DROP remark', 'AlterColumns', 'DropColumn' ],
		[ 'ALTER TABLE orders ADD UNIQUE (item)', 'AlterConstraints', undef ],
		[ 'ALTER TABLE orders RENAME TO sales', 'Rename', undef ],
		[ 'CREATE TABLE carts (id integer PRIMARY KEY)', 'Create', undef ],
		[ 'DROP TABLE carts', 'Drop', undef ],
	);
	$shop->start;
	$shop->replicate(map { $_->[0] } @expected);
	my @events = $feed->events(OperationType => 'DDL');
	is_deeply([ map { [ $_->{data}[0], $_->{metadata}->@{qw(OperationName OperationSubName)} ] } @events ],
		\@expected, 'each change is an event with its statement and name, without waiting for a row');
	my $added = $events[0]{metadata};
	is($added->{SchemaVersion}, 2, 'a change raises the version');
	is_deeply([ sort keys $added->{CDDLMetadata}->%* ], [qw(after before changes)], 'it describes the table twice');
	$shop->replicate('TRUNCATE sales', q{INSERT INTO sales VALUES (2, 'jam', 1)});
	is_deeply([ $feed->summary->@[ -2, -1 ] ], [ 'Truncate', 'INSERT 2' ],
		'TRUNCATE is a change, in order with the rows');
};

done_testing;
