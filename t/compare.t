#!/usr/bin/perl
# compare.t - the comparison that the other tests rely on sees every kind of difference
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Compare qw(differences);

my $CREATE = 'CREATE TABLE notes (id integer, body text, price numeric, seen timestamptz, tags text[], scan bytea)';
my $FILL = <<~'SQL';
	INSERT INTO notes VALUES (1, '', 0.10, '2024-02-29 12:00+01', '{a,NULL}', '\x00ff');
	INSERT INTO notes (id) VALUES (2);
	SQL

my %DAMAGE = (
	'a missing row' => 'DELETE FROM notes WHERE id = 2',
	'a doubled row' => 'INSERT INTO notes SELECT * FROM notes WHERE id = 2',
	'NULL for an empty string' => 'UPDATE notes SET body = NULL',
	'a decimal that is slightly off' => q{UPDATE notes SET price = '0.10000000000000001' WHERE id = 1},
	'a lost time zone' => q{UPDATE notes SET seen = '2024-02-29T12:00:00Z' WHERE id = 1},
	'a surplus column' => 'ALTER TABLE notes ADD surplus integer',
	'a missing table' => 'DROP TABLE notes',
	'a surplus table' => 'CREATE TABLE surplus (id integer)',
);

sub check_damage ($source, $target, $rebuild, %damage) {
	for my $kind (sort keys %damage) {
		$target->run('DROP TABLE IF EXISTS notes', 'DROP TABLE IF EXISTS surplus', @$rebuild);
		is_replica($source, $target, 'a faithful copy passes');
		$target->run($damage{$kind});
		ok(scalar(() = differences($source, $target)), "$kind is found");
	}
	return;
}

scenario 'a PostgreSQL target' => sub ($shop) {
	$shop->source->run('DROP TABLE orders', $CREATE, $FILL);
	check_damage($shop->source, $shop->add_postgres('postgres'), [ $CREATE, $FILL ], %DAMAGE,
		'another type' => 'ALTER TABLE notes ALTER id TYPE bigint',
		'another key' => 'ALTER TABLE notes ADD PRIMARY KEY (id)');
};

scenario 'an SQLite target' => sub ($shop) {
	my $rebuild = <<~'SQL';
		CREATE TABLE notes (id integer, body text, price text, seen text, tags text, scan blob);
		INSERT INTO notes VALUES (1, '', '0.1', '2024-02-29T11:00:00Z', '["a",null]', x'00ff');
		INSERT INTO notes (id) VALUES (2);
		SQL
	$shop->source->run('DROP TABLE orders', $CREATE, $FILL);
	check_damage($shop->source, $shop->add_sqlite('sqlite'), [$rebuild], %DAMAGE,
		'an array that is not JSON' => q{UPDATE notes SET tags = '{a,NULL}' WHERE id = 1},
		'other bytes' => q{UPDATE notes SET scan = x'00' WHERE id = 1});
};

scenario 'a feed' => sub ($shop) {
	my $feed = $shop->add_feed;
	my %settings = $feed->settings;
	my $event = qq[{"data":{"id":%d,"item":"tea","quantity":2},"before":%s,"metadata":%s}\n];
	my $about = '{"TableName":"public.orders","OperationName":"%s"}';
	my $copied = sprintf $event, 5, 'null', sprintf $about, 'SELECT';
	my $moved = sprintf $event, 1, '{"id":5}', sprintf $about, 'UPDATE';

	write_file($settings{path}, $copied . $moved);
	is_replica($shop->source, $feed, 'events that lead to the rows of the source pass');
	write_file($settings{path}, $copied);
	ok(scalar(() = differences($shop->source, $feed)), 'a missing event is found');
};

on_mysql mariadb => sub ($server) {
	my @mysql = (
		'CREATE TABLE notes (id int, body text, price decimal(22,20), seen timestamp, weight float, scan blob)',
		q{INSERT INTO notes VALUES (1, '', 0.1, '2024-02-29 11:00:00', 1.2345678, x'00ff')},
		'INSERT INTO notes (id) VALUES (2)');
	my @postgres = (
		'CREATE TABLE notes (id int, body text, price numeric, seen timestamptz, weight real, scan bytea)',
		q{INSERT INTO notes VALUES (1, '', 0.1, '2024-02-29 11:00:00Z', 1.2345678, '\x00ff')},
		'INSERT INTO notes (id) VALUES (2)');
	my %damage = (%DAMAGE,
		'a lost time zone' => q{UPDATE notes SET seen = '2024-02-29 12:00:00' WHERE id = 1},
		'a float of six digits' => 'UPDATE notes SET weight = 1.23457 WHERE id = 1',
		'other bytes' => q{UPDATE notes SET scan = 'a' WHERE id = 1});

	scenario 'a MariaDB target' => sub ($shop) {
		$shop->source->run('DROP TABLE orders', @postgres);
		check_damage($shop->source, $shop->add_database($server, 'mariadb'), \@mysql, %damage);
	};

	scenario_on $server, 'a MariaDB source' => sub ($shop) {
		$shop->source->run('DROP TABLE orders', @mysql);
		check_damage($shop->source, $shop->add_postgres('postgres'), \@postgres, %damage);
		check_damage($shop->source, $shop->add_database($server, 'mariadb'), \@mysql, %damage,
			'another type' => 'ALTER TABLE notes MODIFY id bigint',
			'another collation' => 'ALTER TABLE notes MODIFY body text COLLATE utf8mb4_bin',
			'another key' => 'ALTER TABLE notes ADD PRIMARY KEY (id)');
	};
};

done_testing;
