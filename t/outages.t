#!/usr/bin/perl
# outages.t - a server that is down or set up wrongly is retried with a reason, and nothing is lost
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $LEDGER = 'CREATE TABLE ledger AS SELECT 1 AS entry';

scenario 'the source goes down' => sub ($shop) {
	my $server = Test::Instar::PostgresServer->new;
	my $source = $shop->use_source($server->create_database('source'));
	my $targets = [ $shop->add_sqlite('local'), $shop->add_feed ];
	$source->run($LEDGER);
	$shop->start;
	for my $way (qw(stop crash)) {
		$shop->replicate('INSERT INTO ledger VALUES (2)');
		$source->run('INSERT INTO ledger VALUES (3)');
		$server->$way;
		ok($shop->retries_because(qr/source/), "after a $way the pipeline retries, and blames the source");
		$server->start;
		$shop->replicate('INSERT INTO ledger VALUES (4)');
		is_replica($source, $targets, "after a $way every row arrives once");
	}
	is($shop->status->{state}, 'running', 'the pipeline is running again');
	$shop->service->stop;
	$server->stop;
};

scenario 'a target is down, at the start and later' => sub ($shop) {
	my $server = Test::Instar::PostgresServer->new;
	my $remote = $shop->add_target($server->create_database('remote'));
	my $local = $shop->add_sqlite('local');
	$shop->source->run($LEDGER);
	$server->stop;
	$shop->service->start;
	ok($shop->retries_because(qr/remote/), 'the pipeline retries, and names the target');
	exits($shop->command('wait', '--timeout', 1), 4, 'wait times out meanwhile');
	$server->start;
	$shop->catch_up;
	is_replica($shop->source, $remote, 'the target is copied once it is up');

	$server->crash;
	$shop->source->run('INSERT INTO ledger VALUES (2)', 'ALTER TABLE orders ADD note text');
	ok($shop->retries_because(qr/remote/), 'a lost connection is retried too');
	rows_become($local, 'SELECT entry FROM ledger', [ 1, 2 ], 'the other target goes on');
	$server->start;
	$shop->catch_up;
	is_replica($shop->source, $remote, 'the target gets what it missed');
	$shop->service->stop;
	$server->stop;
};

scenario 'a password is changed behind the service' => sub ($shop) {
	my $source = $shop->source;
	my $password = $source->server->password;
	$source->run("CREATE ROLE courier LOGIN SUPERUSER PASSWORD '$password'");
	my $local = $shop->add_sqlite('local');
	$shop->start(url => $source->session('courier')->url);
	$shop->service->stop;
	$source->run(q{ALTER ROLE courier PASSWORD 'another'}, q{INSERT INTO orders VALUES (2, 'jam', 1)});
	$shop->service->start;
	ok($shop->retries_because(qr/password/), 'the pipeline retries, and names the password');
	$source->run("ALTER ROLE courier PASSWORD '$password'");
	$shop->catch_up;
	is_replica($source, $local, 'nothing is lost');
};

scenario 'wal_level is replica' => sub ($shop) {
	my $server = Test::Instar::PostgresServer->new(wal_level => 'replica');
	my $source = $shop->use_source($server->create_database('source'));
	my $local = $shop->add_sqlite('local');
	$source->run($LEDGER);
	$shop->service->start;
	ok($shop->retries_because(qr/wal_level.*logical/s),
		'the pipeline retries, and names the setting and its value');
	ok($source->accepts('UPDATE ledger SET entry = 2'), 'the application is not hindered meanwhile');
	$server->stop;
	$server->start;
	$shop->catch_up;
	is_replica($source, $local, 'nothing is lost');
	$shop->service->stop;
	$server->stop;
};

done_testing;
