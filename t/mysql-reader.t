#!/usr/bin/perl
# mysql-reader.t - what a MySQL source's log or grants hide from the reader is found all the same, or reported
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

sub family ($parent = 'parent') {
	return <<~"SQL";
		CREATE TABLE $parent (id int PRIMARY KEY);
		CREATE TABLE child (id int PRIMARY KEY, parent int,
			FOREIGN KEY (parent) REFERENCES $parent (id) ON DELETE CASCADE);
		INSERT INTO $parent VALUES (1), (2);
		INSERT INTO child VALUES (10, 1), (20, 2);
		SQL
}

# The pipeline logs in with the manual's grants, which reach the tables named. Returns the user.
sub use_plain_user ($shop, @tables) {
	my $source = $shop->source;
	my ($user, $password) = ('cdc_' . $source->name, $source->server->password);
	$source->run(
		"CREATE USER $user IDENTIFIED BY '$password'",
		"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO $user",
		'GRANT LOCK TABLES ON ' . $source->name . ".* TO $user",
		$source->server->is_mariadb ? "GRANT SLAVE MONITOR ON *.* TO $user" : (),
		map { "GRANT SELECT ON $_ TO $user" } @tables);
	$shop->configure_source($source->session($user)->settings);
	return $user;
}

sub other_database ($shop) {
	my $name = $shop->source->name . '_other';
	$shop->source->run("CREATE DATABASE $name");
	return $name;
}

sub test_grants ($server) {
	scenario_on $server, "the manual's grants" => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		$shop->source->run(family(), 'CREATE TABLE ledger AS SELECT 1 AS entry');
		use_plain_user($shop, '*');
		$shop->start;
		$shop->replicate('DELETE FROM parent WHERE id = 1', 'INSERT INTO ledger VALUES (2)');
		is_replica($shop->source, $local, 'they are enough');
	};

	scenario_on $server, 'a second database with no grant' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		my $other = other_database($shop);
		my $user = use_plain_user($shop, '*');
		$shop->source->run("CREATE TABLE $other.notes (PRIMARY KEY (id)) AS SELECT 1 AS id");
		$shop->configure_source(tables => [ 'orders', "$other.*" ]);
		$shop->service->start;
		ok($shop->retries_because(qr/$other.*Grant/s), 'the pipeline asks for the grant');
		$shop->source->run("CREATE TABLE $other.ledger (entry int) AS SELECT 1 AS entry");
		$shop->service->stop;
		$shop->source->run("GRANT SELECT ON $other.* TO $user");
		$shop->service->start;
		ok($shop->retries_because(qr/Grant LOCK TABLES/), 'and for the one that a table with no key needs');
		$shop->replicate("GRANT LOCK TABLES ON $other.* TO $user");
		rows_are($local, "SELECT id FROM ${other}_notes", [1], 'and then copies the database');
	};

	scenario_on $server, 'a parent with no grant' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		$shop->source->run(family());
		my $user = use_plain_user($shop, 'child');
		$shop->configure_source(tables => ['child']);
		$shop->service->start;
		ok($shop->retries_because(qr/parent.*Grant/s), 'the pipeline asks for the grant');
		$shop->replicate("GRANT SELECT ON parent TO $user", 'DELETE FROM parent WHERE id = 1');
		rows_are($local, 'SELECT id FROM child', [20], 'and then follows the cascade');
	};

	scenario_on $server, 'an excluded table whose parent has no grant' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		my $other = other_database($shop);
		$shop->source->run(family("$other.parent"));
		use_plain_user($shop, '*');
		$shop->start(exclude => ['child']);
		$shop->replicate("DELETE FROM $other.parent", 'UPDATE orders SET quantity = 3');
		rows_are($local, 'SELECT quantity FROM orders', [3], 'the other tables are followed');
	};
	return;
}

sub test_unknown_tables ($server) {
	scenario_on $server, 'IF NOT EXISTS of a table that is not yet known' => sub ($shop) {
		my $feed = $shop->add_feed;
		my $local = $shop->add_sqlite('local');
		my $other = other_database($shop);
		$shop->source->run("CREATE TABLE $other.notes (PRIMARY KEY (id)) AS SELECT 1 AS id");
		$shop->start;
		$shop->service->stop;
		$shop->source->run("RENAME TABLE $other.notes TO notes", <<~'SQL');
			CREATE TABLE IF NOT EXISTS notes (id int PRIMARY KEY);
			CREATE TABLE IF NOT EXISTS notes LIKE orders;
			CREATE TABLE IF NOT EXISTS fresh (id int PRIMARY KEY);
			INSERT INTO fresh VALUES (1);
			UPDATE fresh SET id = 2;
			SQL
		$shop->start;
		is_replica($shop->source, $local, 'the table keeps its rows');
		my @events = $feed->events(TableName => $shop->source->name . '.fresh');
		is_deeply([ map { $_->{metadata}{OperationName} } @events ],
			[qw(Create INSERT UPDATE)], 'one that it does create needs no copy');
	};

	scenario_on $server, 'a parent that moves to another database' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		my $other = other_database($shop);
		$shop->source->run(family());
		$shop->start;
		$shop->replicate("RENAME TABLE parent TO $other.parent", "DELETE FROM $other.parent WHERE id = 1");
		rows_are($local, 'SELECT id FROM child', [20], 'its cascades are still followed');
	};

	scenario_on $server, 'a parent that cascades while unknown, and is then dropped' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		my $other = other_database($shop);
		$shop->source->run(family());
		$shop->start;
		$shop->service->stop;
		$shop->source->run("RENAME TABLE parent TO $other.parent", "DELETE FROM $other.parent WHERE id = 1",
			'SET foreign_key_checks = 0', "DROP DATABASE $other");
		$shop->start;
		rows_are($local, 'SELECT id FROM child', [20], 'the child is copied again');
	};
	return;
}

sub await_statement ($source, $pattern) {
	my $query = q{SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE ? AND state LIKE 'Waiting%'};
	return poll_until("$pattern waits", sub { $source->value($query, $pattern) });
}

# MySQL's RENAME would lock the child too.
sub test_racing_rename ($server) {
	scenario_on $server, 'a parent that is renamed during a survey' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		my $source = $shop->source;
		my ($holder, $renamer) = map { $source->session } 1 .. 2;
		$source->run(family(), 'CREATE TABLE zone (id int PRIMARY KEY)');
		$holder->run('BEGIN', 'INSERT INTO zone VALUES (1)');
		my $rename = $renamer->handle;
		$rename->do('RENAME TABLE parent TO elder, zone TO zones', { mariadb_async => 1 });
		await_statement($source, 'RENAME%');
		$shop->service->start;
		await_statement($source, 'SHOW CREATE TABLE%parent%');
		$holder->run('COMMIT');
		$rename->mariadb_async_result;
		$shop->catch_up;
		$shop->replicate('DELETE FROM elder WHERE id = 1');
		is_replica($source, $local, 'its cascades are followed');
	};
	return;
}

sub test_engines ($server) {
	scenario_on $server, 'a default engine that ignores foreign keys' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		$server->run('SET GLOBAL default_storage_engine = MyISAM');
		$shop->start;
		$shop->source->session->run(family(), 'DELETE FROM parent WHERE id = 1');
		$server->run('SET GLOBAL default_storage_engine = InnoDB');
		$shop->catch_up;
		is_replica($shop->source, $local, 'nothing cascades');
	};

	scenario_on $server, q{a session's own default engine} => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		$shop->start;
		$shop->source->session->run('SET default_storage_engine = MyISAM', family(), 'DELETE FROM parent WHERE id = 1');
		$shop->catch_up;
		is_replica($shop->source, $local, 'the child keeps its rows');
	};

	scenario_on $server, 'a MyISAM table with no key, under steady writes' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		my $source = $shop->source;
		my $locks_taken = sub { ($source->query(q{SHOW GLOBAL STATUS LIKE 'Com_lock_tables'}))[0][1] };
		my $locks_before = $locks_taken->();
		$source->run('CREATE TABLE counter (hits int) ENGINE MyISAM', 'INSERT INTO counter VALUES (0)');
		$shop->configure_source(tables => ['counter']);
		$shop->service->start;
		my $wait = $shop->spawn_wait;
		$source->run('UPDATE counter SET hits = hits + 1') while !$wait->has_exited;
		exits($wait, 0, 'its copy ends');
		is($locks_taken->() - $locks_before, 1, 'under its first lock');
		$shop->catch_up;
		my $query = 'SELECT hits FROM counter';
		rows_are($local, $query, $source->rows($query), 'no hit is lost');
	};
	return;
}

sub test_unlogged_effects ($server) {
	scenario_on $server, 'a savepoint that is spelled in two ways' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		$shop->source->run('CREATE TABLE visits (page int) ENGINE MyISAM');
		$shop->start;
		$shop->replicate(<<~"SQL");
			BEGIN;
			UPDATE orders SET quantity = 3;
			SAVEPOINT \N{U+C9}t\N{U+E9};
			DELETE FROM orders;
			INSERT INTO visits VALUES (1);
			ROLLBACK TO \N{U+E9}te;
			COMMIT;
			SQL
		is_replica($shop->source, $local, 'only what followed it is undone');
	};

	scenario_on $server, 'values that a minimal image leaves out' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		$shop->source->run(
			'CREATE TABLE sums (id int PRIMARY KEY, a int, b int, total int AS (a + b) VIRTUAL)',
			'INSERT INTO sums (id, a, b) VALUES (1, 1, 1)');
		$shop->start;
		my $session = $shop->source->session;
		$session->run('SET binlog_row_image = minimal');
		$session->run(q{UPDATE orders SET item = REPLACE(item, 't', 's')});
		$shop->catch_up;
		unlike($shop->service->log_text, qr/copied again/, 'a plain update costs no copy');
		$session->run('UPDATE sums SET a = 7', q{REPLACE INTO orders (id, item) VALUES (1, 'jam')});
		$shop->catch_up;
		is_replica($shop->source, $local, 'a virtual column and a replaced row end right');
	};

	scenario_on $server, 'the swap of an online schema change, with new_tables off' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		$shop->start(new_tables => false);
		$shop->replicate(<<~'SQL');
			CREATE TABLE _orders_gho LIKE orders;
			INSERT INTO _orders_gho SELECT * FROM orders;
			RENAME TABLE orders TO _orders_del, _orders_gho TO orders;
			DROP TABLE _orders_del;
			INSERT INTO orders VALUES (2, 'jam', 1);
			SQL
		is_replica($shop->source, $local, 'the table is still followed');
	};
	return;
}

sub test_odd_engines ($server) {
	my @plugins = $server->is_mariadb ? (plugin_load_add => 'ha_blackhole') : ();
	my $start_server = sub { Test::Instar::MysqlServer->new($server->engine, @plugins) };

	scenario_on $start_server, 'engines that differ from their log' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		$shop->start;
		$shop->source->run(<<~'SQL');
			CREATE TABLE sink (id int PRIMARY KEY) ENGINE = BLACKHOLE;
			CREATE TABLE cache (id int PRIMARY KEY) ENGINE = MEMORY;
			CREATE TABLE june (id int PRIMARY KEY) ENGINE = MyISAM;
			CREATE TABLE months (id int PRIMARY KEY) ENGINE = MERGE UNION = (june) INSERT_METHOD = LAST;
			SQL
		mentions($shop->rests('halted'), [qw(months MERGE Exclude)], 'a MERGE table halts');
		$shop->command('exclude', 'months')->must_succeed;
		$shop->go_on('resume');
		$shop->replicate(map { "INSERT INTO $_ VALUES (1)" } qw(sink cache months));
		rows_are($local, 'SELECT id FROM june', [1], 'a row that is written through it arrives in its member');
		rows_are($local, 'SELECT id FROM sink', [], 'a row that BLACKHOLE discards does not');
		rows_are($local, 'SELECT id FROM cache', [1], 'a MEMORY table has its row');

		$shop->source->server->crash;
		$shop->source->server->start;
		$shop->catch_up;
		rows_are($local, 'SELECT id FROM cache', [], 'until the server restarts');

		$shop->replicate('SET sql_log_bin = 0', 'DELETE FROM june', 'SET sql_log_bin = 1', 'REPAIR TABLE june QUICK');
		rows_are($local, 'SELECT id FROM june', [], 'a row that is gone after a repair leaves the target');
	};
	return;
}

sub test_other_servers ($server) {
	my $engine = $server->engine;
	my @options = (log_slave_updates => 'off', binlog_ignore_db => 'crm');
	my $start_server = sub { Test::Instar::MysqlServer->new($engine, @options) };

	scenario_on $start_server, 'changes that stay out of the log' => sub ($shop) {
		my $source = $shop->source;
		my $port = $server->port;
		$shop->add_sqlite('local');
		$source->run('CREATE DATABASE crm', 'CREATE TABLE crm.notes (id int PRIMARY KEY)');
		$shop->configure_source(tables => [ 'orders', 'crm.*' ]);
		$shop->service->start;
		mentions($shop->rests('halted'), [qw(crm binlog_ignore_db)], 'a database that is filtered out halts');
		$shop->service->stop;
		$shop->start(tables => ['orders']);
		$source->run($server->is_mariadb
			? "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = $port"
			: "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = $port");
		mentions($shop->rests('halted'), ['log_slave_updates'], 'so does a primary that is made a replica');
	};

	scenario_on $server, 'resync on an unrelated server' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		my $other = $start_server->();
		my $name = $shop->source->name;
		$other->run("CREATE DATABASE $name",
			"CREATE TABLE $name.orders (id integer PRIMARY KEY, item varchar(20), quantity integer)",
			"INSERT INTO $name.orders VALUES (2, 'jam', 1)");
		$shop->start;
		$shop->service->stop;
		$shop->use_source($other->database($name));
		$shop->service->start;
		$shop->rests('halted');
		$shop->go_on('resync');
		is_replica($shop->source, $local, 'the target equals the new source');
		unlike($shop->service->log_text, qr/more than one server/, 'with no false alarm');
	};
	return;
}

on_each_mysql sub ($server) {
	test_grants($server);
	test_unknown_tables($server);
	test_racing_rename($server) if $server->is_mariadb;
	test_engines($server);
	test_unlogged_effects($server);
	test_odd_engines($server);
	test_other_servers($server);
};

done_testing;
