#!/usr/bin/perl
# mysql-cascades.t - rows that foreign keys change with no row events end right on every target
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use List::Util qw(uniq);

my $SEED = $ENV{SEED} // 1;
my $RANDOM_STEPS = $ENV{STEPS} // 400;
my $BOTH = 'ON DELETE CASCADE ON UPDATE CASCADE';

# Every shape of cascade that a SQL target follows by itself.
my $FIRM = <<~"SQL";
	CREATE TABLE firm (id int PRIMARY KEY, code varchar(8) UNIQUE);
	CREATE TABLE team (id int PRIMARY KEY, firm int, FOREIGN KEY (firm) REFERENCES firm (id) $BOTH);
	CREATE TABLE person (id int PRIMARY KEY, team int, mentor int,
		FOREIGN KEY (team) REFERENCES team (id) $BOTH,
		FOREIGN KEY (mentor) REFERENCES person (id) ON DELETE SET NULL);
	CREATE TABLE post (id int PRIMARY KEY, person int, answers int,
		FOREIGN KEY (person) REFERENCES person (id) ON DELETE CASCADE ON UPDATE SET NULL,
		FOREIGN KEY (answers) REFERENCES post (id) ON DELETE CASCADE);
	CREATE TABLE site (firm int, name varbinary(8), PRIMARY KEY (firm, name),
		FOREIGN KEY (firm) REFERENCES firm (id) $BOTH);
	CREATE TABLE desk (id int PRIMARY KEY, firm int, site varbinary(8),
		FOREIGN KEY (firm, site) REFERENCES site (firm, name) $BOTH);
	CREATE TABLE visit (team int, day int,
		FOREIGN KEY (team) REFERENCES team (id) ON DELETE SET NULL ON UPDATE CASCADE);
	CREATE TABLE brand (id int PRIMARY KEY, code varchar(8), FOREIGN KEY (code) REFERENCES firm (code) $BOTH);
	SQL

my $FAMILY = <<~"SQL";
	CREATE TABLE parent (id int PRIMARY KEY, code varchar(8) UNIQUE);
	CREATE TABLE child (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES parent (id) $BOTH);
	CREATE TABLE toy (id int PRIMARY KEY, child int, FOREIGN KEY (child) REFERENCES child (id) $BOTH);
	INSERT INTO parent VALUES (1, 'a'), (2, 'b'), (3, 'c');
	INSERT INTO child VALUES (10, 1), (20, 2), (30, 3);
	INSERT INTO toy VALUES (100, 10), (200, 20), (300, 30);
	SQL

sub insert ($table, $count, $values_for) {
	return "INSERT INTO $table VALUES " . join ', ', map { '(' . $values_for->($_) . ')' } 1 .. $count;
}

# Firms 1 to $firms, each with two of everything below it.
sub create_firms ($source, $firms) {
	my $half = sub ($n) { int(($n + 1) / 2) };
	my $bytes = sub ($n) { sprintf q{x'%04d'}, $n % 2 };
	return $source->run(
		$FIRM,
		insert(firm => $firms, sub ($n) { "$n, 'f$n'" }),
		insert(team => 2 * $firms, sub ($n) { "$n, " . $half->($n) }),
		insert(person => 4 * $firms, sub ($n) { join ', ', $n, $half->($n), $n > 5 ? $n - 5 : $n }),
		insert(post => 8 * $firms, sub ($n) { join ', ', $n, $half->($n), $n > 9 && $n % 4 ? $n - 9 : 'NULL' }),
		insert(site => 2 * $firms, sub ($n) { $half->($n) . ', ' . $bytes->($n) }),
		insert(desk => 4 * $firms, sub ($n) { "$n, " . $half->($half->($n)) . ', ' . $bytes->($n) }),
		insert(visit => 4 * $firms, sub ($n) { $half->($n) . ', 1' }),
		insert(brand => 2 * $firms, sub ($n) { "$n, 'f" . $half->($n) . q{'} }));
}

sub add_sql_targets ($shop, %settings) {
	my $alike = $shop->add_database($shop->source->server, 'alike', %settings);
	return [ $shop->add_sql_targets(%settings)->@*, $alike ];
}

sub copied_again ($shop, $target) {
	my $label = $target->label;
	return [ uniq sort $shop->service->log_text =~ /target $label: cannot follow a cascade to \w+\.(\w+)/g ];
}

sub copies_are ($shop, $targets, $tables, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is_deeply(copied_again($shop, $_), $tables, "$name (" . $_->label . ')') for @$targets;
	return;
}

# The server refuses many of these, for a missing parent or a key that is taken.
sub random_statement ($firms) {
	my ($firm, $other, $team, $person, $post) = map { 1 + int rand $_ * $firms } 1, 1, 2, 4, 8;
	my @statements = (
		"DELETE FROM firm WHERE id = $firm",
		"DELETE FROM team WHERE id IN ($team, $team + 1)",
		"DELETE FROM person WHERE id BETWEEN $person AND $person + 2",
		"DELETE FROM post WHERE id = $post",
		"DELETE FROM site WHERE firm = $firm LIMIT 1",
		"UPDATE firm SET id = $other WHERE id = $firm",
		"UPDATE firm SET code = 'f$other' WHERE id = $firm",
		"UPDATE team SET id = id + 1 WHERE id BETWEEN $team AND $team + 3 ORDER BY id DESC",
		"UPDATE team SET firm = $firm WHERE id = $team",
		"UPDATE person SET id = $post WHERE id = $person",
		"UPDATE post SET answers = $person WHERE id = $post",
		"REPLACE INTO team VALUES ($team, $firm)",
		(
			"INSERT INTO firm VALUES ($firm, 'f$other')",
			"INSERT INTO team VALUES ($team, $firm)",
			"INSERT INTO person SELECT $person, $team, min(id) FROM person WHERE id > $post",
			"INSERT INTO post SELECT $post, $person, max(id) FROM post WHERE id < $post / 2",
			"INSERT INTO site VALUES ($firm, x'0001')",
			"INSERT INTO desk VALUES ($person, $firm, x'0001')",
			"INSERT INTO visit VALUES ($team, 1)",
			"INSERT INTO brand VALUES ($team, 'f$firm')",
		) x 4,
	);
	return $statements[ rand @statements ];
}

on_each_mysql sub ($server) {
	scenario_on $server, 'every shape of cascade' => sub ($shop) {
		my $source = $shop->source;
		my $targets = add_sql_targets($shop);
		my $feed = $shop->add_feed;
		create_firms($source, 12);
		$shop->start;
		$_->run('INSERT INTO post (id) VALUES (-1)') for @$targets;
		$shop->replicate(<<~'SQL');
			DELETE FROM firm WHERE id IN (9, 10);
			DELETE FROM person WHERE id = 2;
			UPDATE post SET answers = 30 WHERE id = 10;
			DELETE FROM post WHERE id = 30;
			UPDATE firm SET id = id + 1, code = concat(code, 'x') WHERE id < 9 ORDER BY id DESC;
			UPDATE team SET id = 100 WHERE id = 3;
			UPDATE team SET id = 3 WHERE id = 4;
			UPDATE team SET id = 4 WHERE id = 100;
			UPDATE site SET name = 'moved' WHERE firm = 3 AND name = x'0001';
			UPDATE person SET id = 900 WHERE id = 48;
			REPLACE INTO team VALUES (7, 2);
			INSERT INTO person VALUES (901, 7, 901);
			SET binlog_row_image = minimal;
			DELETE FROM team WHERE id = 9;
			UPDATE team SET id = 200 WHERE id = 11;
			SET binlog_row_image = full, foreign_key_checks = 0;
			DELETE FROM team WHERE id = 12;
			SQL
		is($_->run('DELETE FROM post WHERE id = -1'), 1, 'no copy has swept a stray row away') for @$targets;
		copies_are($shop, $targets, [], 'no table is copied again');
		is_replica($source, [ @$targets, $feed ], 'the target equals the source');
	};

	scenario_on $server, 'a cascade before the first change to a table that is being copied' => sub ($shop) {
		my $source = $shop->source;
		my $target = $shop->add_postgres('postgres');
		$shop->service->env->{INSTAR_CHUNK_ROWS} = 20;
		$source->run('CREATE TABLE a_firm (id int PRIMARY KEY)',
			"CREATE TABLE team (id int PRIMARY KEY, firm int, FOREIGN KEY (firm) REFERENCES a_firm (id) $BOTH)",
			'INSERT INTO a_firm VALUES (0), (1)',
			'INSERT INTO team VALUES ' . join(', ', map { "($_, $_ % 2)" } 1 .. 2000));
		$shop->service->start;
		poll_until('the copy is under way', sub { $target->row_count('team') });
		$source->run('BEGIN', 'DELETE FROM a_firm WHERE id = 0', 'DELETE FROM team WHERE id = 1', 'COMMIT');
		$shop->catch_up;
		is_replica($source, $target, 'the target equals the source');
		unlike($shop->service->log_text, qr/retrying/, 'and its writer has not failed');
	};

	scenario_on $server, 'a copy under steady cascades' => sub ($shop) {
		my $source = $shop->source;
		my $targets = add_sql_targets($shop);
		$shop->service->env->{INSTAR_CHUNK_ROWS} = 150;
		create_firms($source, 100);
		srand $SEED;
		$shop->service->start;
		my $copy = $shop->spawn_wait;
		while (!$copy->has_exited) {
			$source->run(<<~'SQL');
				INSERT INTO firm VALUES (0, NULL);
				INSERT INTO site VALUES (0, '');
				UPDATE firm SET id = -1 WHERE id = 0;
				DELETE FROM firm WHERE id = -1;
				DO sleep(0.005);
				SQL
			$source->accepts(random_statement(100));
		}
		exits($copy->finish, 0, 'the copy ends while the cascades go on');
		$shop->catch_up;
		is_replica($source, $targets, 'the target equals the source');
	};
};

on_mysql mariadb => sub ($server) {
	scenario_on $server, "random statements, seed $SEED" => sub ($shop) {
		my $source = $shop->source;
		my $targets = add_sql_targets($shop);
		create_firms($source, 60);
		$shop->start;
		srand $SEED;
		for my $step (1 .. $RANDOM_STEPS) {
			$source->run(rand() < 0.5 ? 'BEGIN' : 'COMMIT') if $step % 10 == 0;
			$shop->crash($targets->[ rand @$targets ]->label) if $step % 100 == 0;
			$source->accepts(random_statement(60));
		}
		$shop->replicate('COMMIT');
		copies_are($shop, $targets, [], 'no table is copied again');
		is_replica($source, $targets, 'the target equals the source');
	};

	scenario_on $server, 'cascades into the chunk that is being read' => sub ($shop) {
		my $source = $shop->source;
		my $targets = $shop->add_sql_targets;
		$shop->service->env->{INSTAR_CHUNK_ROWS} = 600;
		$source->run($FAMILY, <<~'SQL');
			INSERT INTO parent SELECT seq, NULL FROM seq_1000_to_1599;
			INSERT INTO child SELECT seq, seq FROM seq_1000_to_1599;
			INSERT INTO toy SELECT seq, 1000 + seq % 600 FROM seq_1000_to_5799;
			SQL
		$shop->start;
		$shop->command('resync', 'toy')->must_succeed;
		my $copy = $shop->spawn_wait;
		for my $id (1000 .. 1299) {
			last if $copy->has_exited;
			$source->run("DELETE FROM parent WHERE id = $id",
				"UPDATE child SET id = -id WHERE id = $id + 300", 'DO sleep(0.002)');
		}
		$copy->finish->must_succeed;
		$shop->catch_up;
		copies_are($shop, $targets, [], 'one copy is enough');
		is_replica($source, $targets, 'the target equals the source');
	};

	scenario_on $server, 'odd keys and circles' => sub ($shop) {
		my $source = $shop->source;
		my $targets = add_sql_targets($shop);
		$source->run(<<~"SQL");
			CREATE TABLE land (id bigint unsigned, since datetime(3), PRIMARY KEY (id, since));
			CREATE TABLE town (name varchar(9) PRIMARY KEY, land bigint unsigned, since datetime(3),
				FOREIGN KEY (land, since) REFERENCES land (id, since) $BOTH);
			CREATE TABLE road (town varchar(9), FOREIGN KEY (town) REFERENCES town (name) $BOTH);
			INSERT INTO land VALUES (18446744073709551615, '2020-01-01 01:01:01.5'), (2, '2021-01-01');
			INSERT INTO town SELECT if(id = 2, 'b', 'l''a\\\\'), id, since FROM land;
			INSERT INTO road SELECT name FROM town, land;
			CREATE TABLE ring (id int PRIMARY KEY, next int,
				FOREIGN KEY (next) REFERENCES ring (id) ON DELETE CASCADE);
			INSERT INTO ring VALUES (1, NULL), (2, 1), (3, 2), (4, 3), (5, 5), (6, NULL);
			UPDATE ring SET next = 3 WHERE id = 1;
			CREATE TABLE chain (id int UNIQUE, next int,
				FOREIGN KEY (next) REFERENCES chain (id) ON DELETE SET NULL);
			INSERT INTO chain VALUES (1, 1), (2, 1), (3, 2), (4, 3);
			SQL
		$shop->start;
		$shop->replicate(<<~'SQL');
			DELETE FROM land WHERE id > 2;
			UPDATE land SET since = '2022-02-02 02:02:02.25';
			ALTER TABLE town RENAME COLUMN name TO title;
			RENAME TABLE town TO city;
			UPDATE city SET title = 'B';
			DELETE FROM ring WHERE id IN (2, 5);
			DELETE FROM chain WHERE id < 4;
			ALTER TABLE road DROP FOREIGN KEY road_ibfk_1;
			ALTER TABLE road ADD FOREIGN KEY (town) REFERENCES city (title) ON UPDATE SET NULL;
			UPDATE city SET title = 'c';
			SQL
		copies_are($shop, $targets, [], 'no table is copied again');
		is_replica($source, $targets, 'the target equals the source');
	};

	scenario_on $server, 'more children than a page' => sub ($shop) {
		my $targets = add_sql_targets($shop);
		$shop->source->run($FAMILY, <<~'SQL');
			INSERT INTO child SELECT seq, 1 FROM seq_1000_to_11500;
			INSERT INTO toy SELECT seq, seq FROM seq_1000_to_11500_step_50;
			SQL
		$shop->start;
		$shop->replicate('DELETE FROM parent WHERE id = 1');
		copies_are($shop, $targets, [], 'no table is copied again');
		rows_are($targets, 'SELECT id FROM child UNION SELECT id FROM toy',
			[ 20, 30, 200, 300 ], 'all are gone');
	};

	scenario_on $server, 'a reference in another spelling' => sub ($shop) {
		my $targets = add_sql_targets($shop);
		$shop->source->run($FAMILY, <<~"SQL");
			CREATE TABLE tag (id int PRIMARY KEY, code varchar(8),
				FOREIGN KEY (code) REFERENCES parent (code) $BOTH);
			INSERT INTO tag VALUES (1, 'a'), (2, 'b'), (3, 'c');
			SQL
		$shop->start;
		$shop->replicate('DELETE FROM parent WHERE id = 1');
		copies_are($shop, $targets, [], 'one spelling needs no copy');
		$shop->replicate(q{INSERT INTO tag VALUES (4, 'B '), (5, 'C')}, 'DELETE FROM parent WHERE id = 2');
		$shop->replicate(q{UPDATE parent SET code = 'd' WHERE id = 3});
		is_replica($shop->source, $targets, 'the target equals the source');
		copies_are($shop, [ $shop->target('alike') ], [], 'the same collation needs no copy');
	};

	scenario_on $server, 'what InnoDB pads, or does in its own order' => sub ($shop) {
		my $targets = add_sql_targets($shop);
		$shop->start;
		$shop->replicate(<<~"SQL");
			CREATE TABLE fixed (code char(4) PRIMARY KEY);
			CREATE TABLE loose (code varchar(4) PRIMARY KEY, FOREIGN KEY (code) REFERENCES fixed (code) $BOTH);
			INSERT INTO fixed VALUES ('a');
			INSERT INTO loose VALUES ('a');
			UPDATE fixed SET code = 'b';
			CREATE TABLE claim (id int PRIMARY KEY, made_by int, made_on int UNIQUE,
				CONSTRAINT b FOREIGN KEY (made_on) REFERENCES orders (id) ON DELETE SET NULL,
				CONSTRAINT a FOREIGN KEY (made_by) REFERENCES orders (id) ON DELETE CASCADE);
			CREATE TABLE proof (made_on int, FOREIGN KEY (made_on) REFERENCES claim (made_on) ON DELETE CASCADE);
			INSERT INTO claim VALUES (1, 1, 1);
			INSERT INTO proof VALUES (1);
			DELETE FROM orders;
			SQL
		is_replica($shop->source, $targets, 'the target equals the source');
	};

	scenario_on $server, 'a child whose server stamps updates' => sub ($shop) {
		my $target = $shop->add_database($server, 'alike', evolution => 'none');
		$target->run('CREATE TABLE orders (id int PRIMARY KEY, item varchar(20), quantity int)');
		$_->run(<<~'SQL') for $shop->source, $target;
			CREATE TABLE line (id int PRIMARY KEY, `order` int, at timestamp NULL ON UPDATE CURRENT_TIMESTAMP,
				FOREIGN KEY (`order`) REFERENCES orders (id) ON DELETE SET NULL)
			SQL
		$shop->source->run(q{INSERT INTO line VALUES (1, 1, '2001-01-01')});
		$shop->start;
		$shop->replicate('DELETE FROM orders');
		rows_are($target, 'SELECT * FROM line', ['1|NULL|2001-01-01 00:00:00'], 'a cascade leaves the time alone');
	};

	scenario_on $server, 'a child that is marked after its reference is cleared' => sub ($shop) {
		my $target = $shop->add_sqlite('soft', write_mode => 'soft_delete');
		$shop->source->run(<<~'SQL');
			CREATE TABLE line (id int PRIMARY KEY, ref int, FOREIGN KEY (ref) REFERENCES orders (id) ON DELETE SET NULL);
			INSERT INTO line VALUES (1, 1);
			SQL
		$shop->start;
		$shop->replicate('BEGIN', 'DELETE FROM orders', 'DELETE FROM line', 'COMMIT');
		rows_are($target, 'SELECT id, ref FROM line', ['1|NULL'], 'it keeps its last values');
	};

	scenario_on $server, 'what a target lacks' => sub ($shop) {
		my $targets = $shop->add_sql_targets;
		$shop->source->run($FAMILY, <<~"SQL");
			CREATE TABLE hidden (id int PRIMARY KEY, parent int,
				FOREIGN KEY (parent) REFERENCES parent (id) $BOTH);
			CREATE TABLE shown (id int PRIMARY KEY, parent int, twice int AS (2 * parent),
				FOREIGN KEY (parent) REFERENCES parent (id) $BOTH);
			CREATE TABLE tag (id int PRIMARY KEY, code varchar(8),
				FOREIGN KEY (code) REFERENCES parent (code) $BOTH);
			INSERT INTO hidden VALUES (1, 1), (2, 2);
			INSERT INTO shown (id, parent) VALUES (1, 1), (2, 2);
			INSERT INTO tag VALUES (1, 'a'), (2, 'b');
			SQL
		$shop->start(exclude => [qw(parent child)], omit => ['hidden.parent']);
		$shop->replicate(<<~'SQL');
			SET binlog_row_image = minimal;
			DELETE FROM parent WHERE id = 1;
			UPDATE parent SET id = 7 WHERE id = 2;
			SQL
		rows_are($targets, 'SELECT id FROM toy', [ 200, 300 ], 'the children of an excluded table follow');
		rows_are($targets, 'SELECT id FROM hidden', [2], 'so do rows whose reference is omitted');
		rows_are($targets, 'SELECT id FROM tag', [2], 'and rows whose reference is not in a minimal image');
		rows_are($targets, 'SELECT * FROM shown', ['2|7|14'],
			'and a column that is generated from a reference');
	};

	scenario_on $server, 'write modes' => sub ($shop) {
		my $soft = add_sql_targets($shop, write_mode => 'soft_delete');
		my @histories = (
			$shop->add_sqlite('history', write_mode => 'append'),
			$shop->add_postgres('history_postgres', write_mode => 'append'),
			$shop->add_database($server, 'history_alike', write_mode => 'append'));
		$shop->source->run($FAMILY);
		$shop->start;
		$shop->replicate(<<~'SQL');
			DELETE FROM parent WHERE id = 1;
			INSERT INTO parent VALUES (1, 'a');
			UPDATE parent SET id = 7 WHERE id = 1;
			SQL
		rows_are($soft, 'SELECT id, parent FROM child WHERE _instar_deleted',
			['10|1'], 'a child is marked, and left so');
		rows_are($soft, 'SELECT id FROM toy WHERE _instar_deleted', [100], 'so is its child');
		copies_are($shop, $soft, [], 'marks need no copy');
		rows_are(\@histories, q{SELECT id, child FROM toy WHERE _instar_op = 'delete'},
			['100|10'], 'a history records the deletion');
	};
};

done_testing;
