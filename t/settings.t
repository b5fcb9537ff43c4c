#!/usr/bin/perl
# settings.t - commit_interval, copy_workers, namespace and existing_rows: replace do what they say
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

scenario 'commit_interval' => sub ($shop) {
	my $patient = $shop->add_postgres('patient', commit_interval => '1h');
	my $brisk = $shop->add_sqlite('brisk', commit_interval => '200ms');
	$shop->start;
	for my $id (2, 3) {
		$shop->source->run("INSERT INTO orders VALUES ($id, 'jam', 1)");
		rows_become($brisk, 'SELECT max(id) FROM orders', [$id], 'a row is committed once the time is up');
	}
	rows_are($patient, 'SELECT id FROM orders', [1], 'and not before');
	$shop->catch_up;
	rows_are($patient, 'SELECT count(*), count(DISTINCT xmin::text) FROM orders WHERE id > 1', ['2|1'],
		'wait has what was gathered committed, as one transaction');
};

scenario 'copy_workers: 1' => sub ($shop) {
	my $feed = $shop->add_feed;
	$shop->source->run("CREATE TABLE $_ (id integer PRIMARY KEY)", "INSERT INTO $_ SELECT generate_series(1, 8)")
		for qw(cups pots);
	$shop->service->env->{INSTAR_CHUNK_ROWS} = 2;
	$shop->start(copy_workers => 1);
	my @tables = map { $_->{metadata}{TableName} } $feed->events;
	my @turns = grep { $tables[$_] ne $tables[ $_ - 1 ] } 1 .. $#tables;
	is_deeply([ scalar @tables, scalar @turns ], [ 17, 2 ], 'three tables are copied one after another');
};

scenario 'namespace, where there are none and in a feed' => sub ($shop) {
	my $local = $shop->add_sqlite('local', namespace => 'landing');
	my $feed = $shop->add_feed('feed', namespace => 'landing');
	$shop->start;
	tables_are($local, ['landing_orders'], 'it goes before the name');
	is(($feed->events)[0]{metadata}{TableName}, 'landing.orders', 'events have it');
};

scenario 'existing_rows: replace' => sub ($shop) {
	my $targets = $shop->add_sql_targets(existing_rows => 'replace');
	$_->run('CREATE TABLE orders (id integer PRIMARY KEY, item varchar(20), quantity integer, own text)',
		q{INSERT INTO orders VALUES (1, 'tea', 2, 'old'), (9, 'jam', 1, 'old')}) for @$targets;
	$shop->start;
	rows_are($targets, 'SELECT * FROM orders', ['1|tea|2|NULL'], 'even a row that was equal is written anew');
};

done_testing;
