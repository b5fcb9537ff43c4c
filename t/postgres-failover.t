#!/usr/bin/perl
# postgres-failover.t - a source that fails over, loses its slot or is restored: instar goes on, or halts until `resync`
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $ORDERS = 'CREATE TABLE orders (id integer PRIMARY KEY, item varchar(20), quantity integer)';

sub log_end ($database) {
	return $database->value('SELECT pg_current_wal_flush_lsn()');
}

sub await_replay ($primary, $standby) {
	my $end = log_end($primary);
	return poll_until('the standby has caught up',
		sub { $standby->value('SELECT pg_last_wal_replay_lsn() >= $1', $end) });
}

# The copy of a slot is kept only once the original has moved past what the standby could not protect.
sub copy_slots ($primary, $standby) {
	return await_replay($primary, $standby) if $primary->server->major_version < 17;
	return poll_until('the standby has the slot', sub {
		$primary->run('SELECT pg_log_standby_snapshot()');
		await_replay($primary, $standby);
		return $standby->value('SELECT bool_and(synced AND NOT temporary) FROM pg_replication_slots');
	});
}

# Starts the pipeline with both servers in its URL, the standby first. Returns the database on each.
sub start_on_pair ($shop) {
	my $primary = $shop->use_source(Test::Instar::PostgresServer->new->create_database('source'));
	$primary->run($ORDERS, q{INSERT INTO orders VALUES (1, 'tea', 2)});
	my $standby = Test::Instar::PostgresDatabase->new($primary->server->new_standby('spare'), $primary->name);
	$shop->start(url => $primary->url =~ s/@/'@127.0.0.1:' . $standby->server->port . ','/er);
	copy_slots($primary, $standby);
	return ($primary, $standby);
}

sub promote ($standby) {
	$standby->run('SELECT pg_promote()');
	return $standby->run(q{INSERT INTO orders VALUES (100, 'new', 1)});
}

sub positions_rise ($feed) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my @positions = map { $_->{metadata}{Position} } $feed->events;
	return is_deeply(\@positions, [ sort @positions ], 'positions still sort in the order of events');
}

scenario 'a failover to a standby that has everything' => sub ($shop) {
	my $local = $shop->add_sqlite('local');
	my $feed = $shop->add_feed;
	my ($primary, $standby) = start_on_pair($shop);
	my $keeps_slots = $primary->server->major_version >= 17;
	like($shop->command('check')->stdout,
		$keeps_slots ? qr/synchronized_standby_slots = 'spare'/ : qr/not survive a failover/,
		'check warns that nothing protects the pipeline yet');
	$shop->replicate(q{INSERT INTO orders VALUES (2, 'jam', 1)});
	await_replay($primary, $standby);

	# The reader gets further than the standby, but through WAL that holds nothing for it.
	$standby->server->stop;
	$primary->server->run('CREATE TABLE noise AS SELECT generate_series(1, 10000)');
	my $end = log_end($primary);
	poll_until('the slot has moved on',
		sub { $primary->value('SELECT bool_or(confirmed_flush_lsn >= $1) FROM pg_replication_slots', $end) });
	$primary->server->crash;
	$standby->server->start;
	promote($standby);

	if ($keeps_slots) {
		$shop->catch_up;
		is_deeply($feed->summary, [ 'SELECT 1', 'INSERT 2', 'INSERT 100' ],
			'each event arrives once, with no copy');
	} else {
		mentions($shop->rests('halted'), [qw(promoted resync)],
			'a server that keeps no slots halts the pipeline');
		$shop->go_on('resync');
	}
	$standby->run('ALTER TABLE orders ADD note text DEFAULT 1', 'DELETE FROM orders WHERE id = 1');
	$shop->restart;
	$shop->go_on('resync', 'orders');
	is_replica($standby, $local, 'rows, schema changes and copies come from the new primary');
	positions_rise($feed);

	$shop->service->stop;
	$standby->server->stop;
	$primary->server->start;
	$shop->service->start;
	mentions($shop->rests('halted'), ['former primary'], 'the old primary, back again, is not followed');
	$shop->service->stop;
	$primary->server->stop;
};

scenario 'a failover to a standby that lags' => sub ($shop) {
	my $local = $shop->add_sqlite('local');
	my ($primary, $standby) = start_on_pair($shop);
	my $misled = Test::Instar::Pipeline->new(source => $standby);
	$misled->add_target($standby);
	$misled->service->write_config;
	like($misled->command('check')->stdout, qr/is a standby.*target.*is a standby/s,
		'check refuses it on either side');
	$standby->server->stop;
	$shop->replicate(q{INSERT INTO orders VALUES (2, 'lost', 1)});
	if ($primary->server->major_version >= 17) {
		$primary->server->run(q{ALTER SYSTEM SET synchronized_standby_slots = 'spare'},
			'SELECT pg_reload_conf()');
		ok(holds_soon(sub { ($shop->status->{source}{notice} // '') =~ /standby of slot spare/ }),
			'status says when the server waits for a standby');
	}
	$shop->service->stop;
	$primary->server->crash;
	$standby->server->start;
	promote($standby);

	# The new log grows past the place that the journal has reached.
	$standby->run('SELECT pg_switch_wal()', q{INSERT INTO orders VALUES (101, 'new', 1)});
	$shop->service->start;
	mentions($shop->rests('halted'), [qw(promoted lost resync)], 'the pipeline halts');
	rows_are($local, 'SELECT id FROM orders', [ 1, 2 ], 'with no row of the new primary');
	$shop->go_on('resync');
	is_replica($standby, $local, 'resync takes the lost row away, and brings the new ones');
	$shop->service->stop;
	$standby->server->stop;
};

scenario 'an invalidated slot, then a dump restored into a new server' => sub ($shop) {
	my $server = Test::Instar::PostgresServer->new(max_slot_wal_keep_size => '32MB');
	my $source = $shop->use_source($server->create_database('source'));
	my $targets = $shop->add_sql_targets;
	my $feed = $shop->add_feed;
	$source->run($ORDERS, <<~'SQL');
		CREATE TYPE mood AS ENUM ('sad', 'glad');
		CREATE TABLE people (gone integer, id serial PRIMARY KEY, name text UNIQUE, mood mood,
			twice integer GENERATED ALWAYS AS (id * 2) STORED);
		ALTER TABLE people DROP gone;
		CREATE TABLE days (day integer) PARTITION BY RANGE (day);
		CREATE TABLE days_rest PARTITION OF days DEFAULT;
		CREATE TABLE doomed (id integer);
		INSERT INTO people (name, mood) VALUES ('ada', 'glad'), ('bo', 'sad');
		INSERT INTO days VALUES (1), (1);
		SQL
	$shop->start;
	$shop->service->stop;
	$source->run(<<~'SQL', ('CREATE TABLE t (); DROP TABLE t; SELECT pg_switch_wal()') x 4, 'CHECKPOINT');
		DELETE FROM people WHERE name = 'bo';
		ALTER TABLE people RENAME name TO nickname;
		ALTER TABLE people ADD age integer DEFAULT 30;
		ALTER TABLE orders RENAME TO sales;
		DROP TABLE doomed;
		CREATE TABLE carts AS SELECT 1 AS id;
		SQL
	mentions($shop->command('check')->stdout, [qw(invalidated resync)], 'check finds the slot lost');
	$shop->service->start;
	mentions($shop->rests('halted'), [qw(invalidated resync)], 'the pipeline halts');
	$shop->command('resume');
	mentions($shop->rests('halted'), ['invalidated'], 'resume does not skip the gap');
	$shop->go_on('resync');
	is_replica($source, $targets, 'resync brings all that happened in the gap');
	is(scalar $feed->events(OperationSubName => 'RenameColumn'), 1, 'a rename is known for one');

	$shop->service->stop;
	my $restored = Test::Instar::PostgresServer->new->create_database('source');
	my $dump = $shop->service->path('dump');
	Test::Instar::Process->run([ $server->program('pg_dump'), '-Fc', "--file=$dump", $source->url ])->must_succeed;
	Test::Instar::Process->run([ $server->program('pg_restore'), '--dbname=' . $restored->url, $dump ])
		->must_succeed;
	$server->stop;
	$source = $shop->use_source($restored);
	$source->run(q{INSERT INTO people (nickname, mood) VALUES ('cy', 'sad')});
	my $ddl_count = $feed->events(OperationType => 'DDL');
	$shop->service->start;
	mentions($shop->rests('halted'), [qw(restored resync)], 'the restored source halts the pipeline');
	$shop->go_on('resync');
	is_replica($source, $targets, 'resync brings it back, though every OID and attnum has changed');
	is(scalar $feed->events(OperationType => 'DDL'), $ddl_count, 'which is no schema change');

	$source->run(q{ALTER TYPE mood ADD VALUE 'calm'}, <<~'SQL');
		ALTER TABLE people RENAME nickname TO handle;
		ALTER TABLE people ADD temper mood DEFAULT 'calm';
		UPDATE people SET id = id + 10;
		TRUNCATE days;
		INSERT INTO days VALUES (2);
		CREATE TABLE moods (mood mood PRIMARY KEY);
		INSERT INTO moods VALUES ('calm');
		DROP TABLE carts;
		SQL
	$shop->restart;
	$shop->replicate(q{ALTER TYPE mood RENAME VALUE 'sad' TO 'low'}, q{DELETE FROM people WHERE handle = 'ada'});
	is_replica($source, $targets, 'rows and schema changes follow as before, also after a restart');
	positions_rise($feed);
	$shop->command('quiesce')->must_succeed;
	is($targets->[0]->value('INSERT INTO people DEFAULT VALUES RETURNING id'), 4, 'and so do sequences');
	$shop->command('remove')->must_succeed;
	rows_are($source, q{SELECT relname FROM pg_class WHERE relreplident = 'f'}, [],
		'remove knows the former identities');
	$source->server->stop;
};

scenario 'an omitted column that may have been renamed in the gap' => sub ($shop) {
	my $source = $shop->source;
	my $feed = $shop->add_feed;
	$shop->start(omit => ['orders.item']);
	$shop->service->stop;
	$source->run(<<~'SQL');
		DROP PUBLICATION instar_changes;
		CREATE TABLE copied AS SELECT id, item AS product, quantity FROM orders;
		DROP TABLE orders;
		ALTER TABLE copied RENAME TO orders;
		CREATE PUBLICATION instar_changes FOR ALL TABLES;
		SQL
	$shop->service->start;
	mentions($shop->rests('halted'), [qw(publication resync)], 'a publication that was gone for a while halts');
	$shop->command('resync');
	ok(holds_soon(sub { ($shop->status->{reason} // '') =~ /omitted column "item"/ }), 'resync halts in doubt');
	$shop->restart(omit => ['orders.product*']);
	unlike($feed->text, qr/tea/, 'the values stay behind');
};

done_testing;
