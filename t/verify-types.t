#!/usr/bin/perl
# verify-types.t - between any two engines, verify takes each type's value for itself and not for one that is close
use v5.36;
use utf8;
use lib 't/lib';
use List::Util qw(pairs);
use Test::More;
use Test::Instar;
use Test::Instar::Verify qw(verify_finds);

# Each type with two values that are easily taken for one another.
my @POSTGRES = (
	'boolean' => [qw(true false)],
	'smallint' => [ 0, undef ],
	'bigint' => [qw(9007199254740993 9007199254740992)],
	'numeric' => [qw(123456789012345678901234567890.01 123456789012345678901234567890.02)],
	'numeric(10,2)' => [qw(0.10 0.11)],
	'money' => [qw(-1234.50 1234.50)],
	'real' => [qw(0.1 0.10000001)],
	'real' => [qw(3.4028235e38 16777216)],
	'double precision' => [qw(0.30000000000000004 0.3)],
	'double precision' => [qw(5e-324 0)],
	'text' => [ '', undef ],
	'text' => [qw(007 7)],
	'text' => [ "žluť 🦋\t\\\"\n", "zlut 🦋\t\\\"\n" ],
	'varchar(5)' => [ 'a ', 'a' ],
	'varchar(5)' => [qw(a A)],
	'char(4)' => [qw(ab abc)],
	'bytea' => [ '\x00ff', '\x00ff00' ],
	'bytea' => [ '\x', undef ],
	'bit(4)' => [qw(0010 0100)],
	'bit varying' => [qw(001 01)],
	'date' => [qw(2024-02-29 2024-03-01)],
	'time' => [qw(23:59:59.999999 23:59:59.999998)],
	'timetz' => [qw(12:30:00+01 12:30:00+02)],
	'timestamp' => [ '2024-02-29 23:59:59.000001', '2024-02-29 23:59:59' ],
	'timestamptz(3)' => [ '2024-03-31 02:30:00.25+05:45', '2024-03-31 02:30:00.251+05:45' ],
	'interval' => [ '1 mon', '30 days' ],
	'uuid' => [qw(0b5e7c1a-93d4-4f6e-8a21-5c7d9e0f1a2b 0b5e7c1a-93d4-4f6e-8a21-5c7d9e0f1a2c)],
	'json' => [ '{"b": 1,  "a": 2}', '{"a": 2, "b": 1}' ],
	'jsonb' => [ '{"n": 12345678901234567890123}', '{"n": 12345678901234567890124}' ],
	'xml' => [ '<a>b</a>', '<a>c</a>' ],
	'inet' => [qw(192.0.2.1/24 192.0.2.1)],
	'point' => [ '(1.5,-2)', '(1.5,-2.0000001)' ],
	'int4range' => [ '[1,10)', '[1,10]' ],
	'tsvector' => [ 'tea:1', 'tea:2' ],
	'integer[]' => [ '{1,NULL}', '{{1,NULL}}' ],
	'text[]' => [ '{"NULL"}', '{NULL}' ],
	'timestamptz[]' => [ '{"2024-02-29 12:00+01"}', '{"2024-02-29 12:00+02"}' ],
	'mood' => [ 'calm', 'on edge' ],
	'parcel' => [ '(,)', undef ],
);

my @MYSQL = (
	'tinyint(1)' => [ 1, 2 ],
	'int(8) zerofill' => [ 70, undef ],
	'bigint unsigned' => [qw(18446744073709551615 18446744073709551614)],
	'decimal(65,30)' => [ '0.' . '0' x 29 . '1', 0 ],
	'float' => [qw(1.0000001 1.0000002)],
	'float(7,2)' => [qw(12.34 12.35)],
	'double' => [qw(0.30000000000000004 0.3)],
	'bit(9)' => [ \q{b'100000001'}, \q{b'1'} ],
	'year' => [ \'0', 2000 ],
	'char(4) CHARACTER SET latin1' => [qw(é e)],
	'varchar(5)' => [ 'a ', 'a' ],
	'varchar(5)' => [qw(a A)],
	'text CHARACTER SET utf8mb4' => [ '🦋', '🐛' ],
	'binary(3)' => [ \q{x'00'}, \q{x'0001'} ],
	'varbinary(3)' => [ \q{x'ff'}, \q{x'ff00'} ],
	'longblob' => [ '', undef ],
	q{enum('b','a')} => [qw(a b)],
	q{set('b','a')} => [ 'a,b', 'a' ],
	'date' => [qw(2024-02-29 2024-03-01)],
	'time(6)' => [qw(-838:59:58.000001 -838:59:58)],
	'datetime(3)' => [ '2024-02-29 23:59:59.100', '2024-02-29 23:59:59.101' ],
	'timestamp(6) NULL' => [ '2024-03-31 02:30:00.000001', '2024-03-31 02:30:00' ],
	'json' => [ '{"b": 1.50, "a": [1e2, "é"]}', '{"b": 1.51, "a": [1e2, "é"]}' ],
	'point' => [ \'POINT(1, 2)', \'POINT(2, 1)' ],
);

sub literal ($value) {
	return ref $value ? $$value : defined $value ? "'$value'" : 'NULL';
}

# Row 0 has the second values, and each other the first.
sub row_of ($id, @columns) {
	return '(' . join(', ', $id, map { literal($_->[1][ $id ? 0 : 1 ]) } @columns) . ')';
}

# Half of the rows come by the stream. Then each gets the second value in one column.
sub check_types ($shop, $types, @servers) {
	my @columns = pairs @$types;
	my $count = @columns;
	my $definitions = join ', ', map { "c$_ $columns[$_ - 1][0]" } 1 .. $count;
	my $targets = [ $shop->add_sql_targets->@*, map { $shop->add_database($_, $_->engine) } @servers ];
	my $insert = sub ($half) {
		my $rows = join ', ', map { row_of($_, @columns) } grep { $_ % 2 == $half } 0 .. $count;
		return map { "INSERT INTO $_ VALUES $rows" } qw(keyed keyless);
	};
	$shop->source->run("CREATE TABLE keyed (id integer PRIMARY KEY, $definitions)",
		"CREATE TABLE keyless (id integer, $definitions)", $insert->(0));
	$shop->start;
	$shop->replicate($insert->(1));
	verify_finds($shop, [], 0, [], 'no type raises a false alarm');

	for my $table (qw(keyed keyless)) {
		my $sets = join ', ',
			map { "c$_ = CASE id WHEN $_ THEN (SELECT c$_ FROM other) ELSE c$_ END" } 1 .. $count;
		$_->run("CREATE TABLE other AS SELECT * FROM $table WHERE id = 0", "UPDATE $table SET $sets",
			'DROP TABLE other')
			for @$targets;
	}
	verify_finds($shop, ['--repair'], 0,
		[ "keyed repaired $count changed", "keyless repaired $count missing $count stray" ],
		'a close value of each is found, and mended');
	return;
}

my @SERVERS = map { Test::Instar::MysqlServer->shared($_) }
	grep { Test::Instar::MysqlServer->is_installed($_) } Test::Instar::MysqlServer->engines;

scenario 'from PostgreSQL' => sub ($shop) {
	$shop->source->run(q{CREATE TYPE mood AS ENUM ('calm', 'on edge')},
		'CREATE TYPE parcel AS (label text, grams int)');
	check_types($shop, \@POSTGRES, @SERVERS);
};

on_each_mysql sub ($server) {
	scenario_on $server, 'from ' . $server->engine => sub ($shop) { check_types($shop, \@MYSQL, @SERVERS) };
};

done_testing;
