#!/usr/bin/perl
# mysql-check.t - `instar check`, `status` and `remove` on MariaDB and MySQL
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

sub check ($shop, @options) {
	$shop->service->write_config;
	return $shop->service->command('check', @options);
}

sub bare_user ($database, $name) {
	$database->run("CREATE USER $name IDENTIFIED BY '" . $database->server->password . q{'});
	return $database->session($name);
}

on_each_mysql sub ($server) {
	scenario_on $server, 'from users with no grant to a running pipeline, and its removal' => sub ($shop) {
		my ($source, $replica) = ($shop->source, $shop->add_database($server, 'replica'));
		my ($own, $target) = map { $_->name } $source, $replica;
		$source->run(<<~"SQL");
			CREATE DATABASE other_side;
			CREATE TABLE other_side.parent (id int PRIMARY KEY);
			CREATE TABLE child (id int PRIMARY KEY,
				FOREIGN KEY (id) REFERENCES other_side.parent (id) ON DELETE CASCADE);
			CREATE TABLE `no\nkey` (mood enum('what?'));
			CREATE TABLE tmp_merged (a int) ENGINE = MERGE;
			SET GLOBAL binlog_format = 'MIXED', GLOBAL binlog_expire_logs_seconds = 7200;
			SQL
		$shop->configure_source(bare_user($source, 'reader')->settings, exclude => ['tmp_*']);
		$shop->configure_targets([$replica], bare_user($replica, 'writer')->settings);

		my $check = check($shop);
		exits($check, 1, 'it fails');
		mentions(
			$check->stdout,
			[
				q{binlog_format = 'ROW'}, 'GRANT REPLICATION SLAVE', 'GRANT REPLICATION CLIENT',
				"GRANT SELECT ON `$own`.* TO `reader`\@`%`;", 'GRANT LOCK TABLES', 'for 2 hours',
				'INDEX, CREATE TEMPORARY TABLES'
			],
			'it names all that it can see at once, each with its fix');
		is($source->value('SELECT @@global.binlog_format'), 'MIXED', 'and changes nothing');

		$source->run(check($shop, '--sql')->must_succeed->stdout, "GRANT SELECT, INSERT ON $target.* TO writer");
		$check = check($shop);
		mentions(
			$check->stdout,
			[
				'GRANT SELECT ON `other_side`.`parent`', "GRANT CREATE TEMPORARY TABLES ON `$own`.*",
				'no primary key', 'cascades', 'GRANT UPDATE, DELETE, CREATE,'
			],
			'once it may read the tables, it names what they need and cost');
		unlike($check->stdout, qr/MERGE|REPLICATION|binlog_format/, 'but not what is mended or excluded');

		$source->run(check($shop, '--sql')->must_succeed->stdout =~ s/^--.*\n//gmr);
		$source->run('GRANT ALL ON `db%`.* TO writer');
		mentions(check($shop)->stdout, ['GRANT UPDATE'], 'a grant on the database hides one on a pattern');
		$source->run("REVOKE ALL ON $target.* FROM writer", 'REVOKE ALL ON `db%`.* FROM writer');
		$source->run('CREATE ROLE filler', 'GRANT ALL ON `db_`.* TO filler', 'GRANT filler TO writer',
			'SET DEFAULT ROLE filler ' . ($server->is_mariadb ? 'FOR' : 'TO') . ' writer');
		exits(check($shop), 0, 'it passes after its own script, and with grants by a role and a pattern');
		tables_are($replica, [], 'it has made nothing on the target');
		$shop->start;
		$shop->replicate('UPDATE orders SET quantity = 3');
		rows_are($replica, 'SELECT quantity FROM orders', [3], 'those grants are enough to run');

		my $writer = $shop->worker_pid('replica');
		exits(check($shop), 0, 'it passes beside the service');
		$shop->replicate('UPDATE orders SET quantity = 4');
		is($shop->worker_pid('replica'), $writer, 'and leaves the writer alone');

		exits($shop->command('remove'), 0, 'remove succeeds');
		ok(!-e $shop->service->path('state/shop'), 'the state is gone');
		rows_are($replica, 'SELECT quantity FROM orders', [4], 'and the target keeps its rows');

		$shop->configure_source(bare_user($source, 'picky')->settings, tables => ['orders']);
		my $script = check($shop, '--sql')->stdout;
		like($script, qr/GRANT SELECT ON `$own`.`orders`/, 'for a table that is named, a grant on it will do');
		unlike($script, qr/GRANT SELECT ON `$own`.\*/, 'and no more is asked for');

		$shop->configure_source($source->settings, tables => ['*'], exclude => ['none']);
		$source->run('SET GLOBAL read_only = ON');
		mentions(check($shop)->stdout, [ 'MERGE', "$own.tmp_merged", 'read-only' ],
			'a table that cannot be followed and a read-only target are problems');
		$source->run('SET GLOBAL read_only = OFF');
	};

	return if !$server->is_mariadb;
	scenario_on $server, 'what status knows of the source' => sub ($shop) {
		my $source = $shop->source;
		my $local = $shop->add_sqlite('local');
		$source->run('CREATE TABLE ledger (entry int)', 'BEGIN', 'INSERT INTO ledger VALUES (1)');
		$shop->service->start;
		my $is_explained = sub {
			return grep { ($_->{waiting} // '') =~ /read lock/ } ($shop->status->{source}{copies} // [])->@*;
		};
		ok(holds_soon($is_explained), 'it says why a copy waits');
		$source->run('COMMIT');
		$shop->catch_up;
		is_replica($source, $local, 'which goes on once the lock is free');
		ok(holds_soon(sub { ($shop->status->{source}{log_held_bytes} // -1) == 0 }), 'no log is then unread');
	};
};

done_testing;
