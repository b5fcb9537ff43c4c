#!/usr/bin/perl
# mysql-outages.t - a MySQL source loses and doubles nothing across crashes and failovers, or halts with the way out
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

# With no key, a row that arrives twice shows.
my $LEDGER = 'CREATE TABLE ledger AS SELECT 1 AS entry';

sub entries (@numbers) {
	return map { "INSERT INTO ledger VALUES ($_), (-$_)" } @numbers;
}

sub start_with_ledger ($shop) {
	my $targets = [ $shop->add_sqlite('local'), $shop->add_feed ];
	$shop->source->run($LEDGER);
	$shop->start;
	return $targets;
}

sub test_crashes ($server) {
	scenario_on $server, 'kill -9 under traffic' => sub ($shop) {
		my $targets = start_with_ledger($shop);
		my $next = 2;
		for my $victim (qw(source service source local service)) {
			$shop->source->run(entries($next .. $next + 29), "ALTER TABLE orders ADD note$next int");
			$shop->crash($victim);
			$shop->source->run(entries($next + 30 .. $next + 39), "UPDATE orders SET note$next = 1");
			$next += 40;
		}
		$shop->catch_up;
		is_replica($shop->source, $targets->[0], 'every row and column arrives once');
		is(scalar(() = $targets->[1]->events(TableName => $shop->source->name . '.ledger')),
			$shop->source->row_count('ledger'), 'the feed has every row once');
	};

	scenario_on $server, 'the source goes down' => sub ($shop) {
		my $targets = start_with_ledger($shop);
		for my $way (qw(stop crash)) {
			my $session = $shop->source->session;
			$shop->replicate(entries(2));
			$session->run(q{XA START 'open'}, entries(3), q{XA END 'open'}, q{XA PREPARE 'open'});
			$shop->source->run(entries(4));
			$server->$way;
			ok($shop->retries_because(qr/source/), "after a $way it retries, and blames the source");
			$server->start;
			$shop->replicate(entries(5), q{XA COMMIT 'open'});
			is_replica($shop->source, $targets, "after a $way every row arrives once, also a prepared one");
		}
	};
	return;
}

sub replicate_from ($replica, $primary) {
	my ($port, $password) = ($primary->port, $primary->password);
	$replica->run($replica->is_mariadb ? <<~"MARIADB" : <<~"MYSQL", 'START REPLICA');
		CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = $port, MASTER_USER = 'admin',
			MASTER_PASSWORD = '$password', MASTER_USE_GTID = slave_pos
		MARIADB
		CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = $port, SOURCE_USER = 'admin',
			SOURCE_PASSWORD = '$password', SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1
		MYSQL
	return;
}

sub await_replica ($standby, $source) {
	my $mariadb = $source->server->is_mariadb;
	my $position = $source->value($mariadb ? 'SELECT @@gtid_binlog_pos' : 'SELECT @@global.gtid_executed');
	my $wait = $mariadb ? 'master_gtid_wait' : 'wait_for_executed_gtid_set';
	my $admin = $standby->server->database('mysql');
	return poll_until('the replica has caught up', sub { $admin->value("SELECT $wait(?, 1)", $position) == 0 });
}

sub test_failover ($engine) {
	my @gtids = $engine eq 'mysql' ? (gtid_mode => 'on', enforce_gtid_consistency => 'on') : ();
	my $start_server = sub { Test::Instar::MysqlServer->new($engine, log_slave_updates => 'on', @gtids) };

	scenario_on $start_server, 'a failover to a replica' => sub ($shop) {
		my $source = $shop->source;
		my $replica = $start_server->();
		my $standby = $replica->database($source->name, 'source');

		# The same transactions are then at other places in the two binlogs.
		$replica->run(('FLUSH BINARY LOGS') x 2);
		replicate_from($replica, $source->server);
		my ($local, $feed) = start_with_ledger($shop)->@*;
		await_replica($standby, $source);
		$replica->run('STOP REPLICA');
		$shop->replicate(entries(2, 3), ('FLUSH BINARY LOGS') x 5, entries(4));
		$shop->service->stop;
		$source->run(entries(5), 'ALTER TABLE orders ADD note text', q{UPDATE orders SET note = 'old'});

		$shop->use_source($standby);
		$shop->service->start;
		mentions($shop->rests('halted'), [qw(lacks resume)], 'a replica that is behind is refused');
		$replica->run('START REPLICA');
		await_replica($standby, $source);
		$source->server->crash;
		$standby->run('STOP REPLICA', entries(6));
		$shop->go_on('resume');
		$shop->replicate(entries(7));
		$shop->restart;
		$shop->replicate(entries(8));
		is_replica($standby, $local, 'the stream goes on from the same transaction');
		is(scalar(() = $feed->events(OperationName => 'SELECT')), 2, 'nothing is copied again');
		my @positions = map { $_->{metadata}{Position} } $feed->events(OperationName => 'INSERT');
		is_deeply([ sort @positions ], \@positions, 'positions go on rising');
		$shop->service->stop;
		$replica->crash;
	};
	return;
}

sub test_restore ($engine) {
	scenario_on sub { Test::Instar::MysqlServer->new($engine) }, 'a server restored from a backup' => sub ($shop) {
		my ($source, $server) = ($shop->source, $shop->source->server);
		$source->run($LEDGER);
		my $local = $shop->add_sqlite('local');
		$server->back_up;
		$shop->start;
		$shop->replicate(entries(2));
		$shop->service->stop;

		# Its log then grows past the pipeline's place, in a file of the same name, with the same GTIDs.
		$server->restore;
		$source->run(entries(3 .. 6));
		$shop->service->start;
		mentions($shop->rests('halted'), [qw(backup resync)], 'it halts, and names the way out');
		rows_are($local, 'SELECT entry FROM ledger', [ 1, 2, -2 ], 'it does not skip ahead');
		ok(holds_soon(sub { $shop->command('check')->stdout =~ /has halted.*backup/s }), 'check repeats it');
		$shop->go_on('resync');
		is_replica($source, $local, 'resync gives the target what the source has now');
	};
	return;
}

sub purge_unread_log ($source) {
	$source->run(entries(2), 'FLUSH BINARY LOGS');

	# The server spares a file that it may need for recovery, or is still sending.
	return poll_until('one file is left', sub {
		my @files = $source->query('SHOW BINARY LOGS');
		$source->run("PURGE BINARY LOGS TO '$files[-1][0]'");
		return @files == 1;
	});
}

# As on a restored server that has purged the file with the pipeline's number.
sub reuse_gtids ($source) {
	my ($number) = $source->value('SELECT @@gtid_binlog_pos') =~ /(\d+)$/;
	return $source->run('RESET MASTER TO 1000', "SET gtid_seq_no = $number", entries(2));
}

# `cause` gets the source while the service is stopped. The halt must have the `words`, and resync must end it.
sub halts ($server, $name, %part) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return scenario_on $server, $name => sub ($shop) {
		my ($local) = start_with_ledger($shop)->@*;
		$shop->service->stop;
		$part{cause}->($shop->source->session);
		$shop->source->run(entries(9));
		$shop->service->start;
		mentions($shop->rests('halted'), [ $part{words}->@*, 'resync' ], 'it gives the cause and the way out');
		rows_are($local, 'SELECT entry FROM ledger', [1], 'no later row is applied');
		$shop->go_on('resync');
		$shop->replicate(entries(10), 'UPDATE orders SET quantity = 10');
		is_replica($shop->source, $local, 'resync copies the tables, and the stream goes on');
	};
}

my @UNLOGGED_ALTER = ('SET sql_log_bin = 0', 'ALTER TABLE orders ADD unseen int', 'SET sql_log_bin = 1');

sub test_halts ($server) {
	# MariaDB's new log is given the GTID that the pipeline stands at.
	my $reset = sub ($source) {
		return $source->run('RESET BINARY LOGS AND GTIDS') if !$server->is_mariadb;
		my ($number) = $source->value('SELECT @@gtid_binlog_pos') =~ /(\d+)$/;
		return $source->run('RESET MASTER', "SET gtid_seq_no = $number", entries(2));
	};
	halts $server, 'a purged log', cause => \&purge_unread_log, words => [qw(purged binlog_expire_logs_seconds)];
	halts $server, 'a log that was reset', cause => $reset, words => ['reset'];
	halts $server, 'a log that has used the same GTIDs again, in a later file',
		cause => \&reuse_gtids,
		words => [qw(reset backup)]
		if $server->is_mariadb;
	halts $server, 'a session that logs statements',
		cause => sub ($source) { $source->run('SET binlog_format = STATEMENT', entries(2)) },
		words => [qw(ledger binlog_format ROW)];
	halts $server, 'rows of a table that was altered unseen',
		cause => sub ($source) { $source->run(@UNLOGGED_ALTER, 'UPDATE orders SET unseen = 1') },
		words => [qw(orders sql_log_bin)];
	halts $server, 'a statement that is not understood',
		cause => sub ($source) { $source->run(@UNLOGGED_ALTER, 'ALTER TABLE orders MODIFY unseen text') },
		words => [ 'ALTER TABLE orders MODIFY unseen text', 'exclude' ];

	scenario_on $server, 'a statement that is not understood, on a table that is then excluded' => sub ($shop) {
		my ($local) = start_with_ledger($shop)->@*;
		$shop->service->stop;
		$shop->source->run(@UNLOGGED_ALTER, 'ALTER TABLE orders MODIFY unseen text', entries(2));
		$shop->source->run(q{UPDATE orders SET unseen = 'u'});
		$shop->service->start;
		$shop->rests('halted');
		$shop->command('exclude', 'orders')->must_succeed;
		$shop->go_on('resume');
		rows_are($local, 'SELECT entry FROM ledger', [ 1, 2, -2 ], 'the other tables go on');
		$shop->go_on('include', 'orders');
		is_replica($shop->source, $local, 'it is copied in its true shape once it is included');
	};

	scenario_on $server, 'a server that logs statements' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		$server->run('SET GLOBAL binlog_format = MIXED');
		$shop->service->start;
		my $reason = $shop->rests('halted');
		$server->run('SET GLOBAL binlog_format = ROW');
		mentions($reason, [qw(binlog_format MIXED ROW resume)], 'the halt has the cause and the way out');
		$shop->go_on('resume');
		is_replica($shop->source, $local, 'it goes on once that is mended');
	};
	return;
}

on_each_mysql sub ($server) {
	test_crashes($server);
	test_failover($server->engine);
	test_restore($server->engine) if $server->is_mariadb;
	test_halts($server);
};

done_testing;
