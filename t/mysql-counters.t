#!/usr/bin/perl
# mysql-counters.t - after `quiesce`, a MariaDB or MySQL target numbers new rows as its source would
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

# The number that a new row would get. The row is not kept.
sub next_number ($database, $table, $column = 'id') {
	$database->run('BEGIN', "INSERT INTO $table () VALUES ()");
	my $number = $database->value("SELECT max($column) FROM $table");
	$database->run('ROLLBACK');
	return $number;
}

on_each_mysql sub ($server) {
	scenario_on $server, 'AUTO_INCREMENT' => sub ($shop) {
		my $source = $shop->source;
		my $replica = $shop->add_database($server, 'replica');
		my $mapped = $shop->add_database($server, 'mapped',
			write_mode => 'soft_delete',
			map => { people => { table => 'clients', columns => { id => 'number' } } });
		$source->run(<<~'SQL');
			SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
			CREATE TABLE people (id int AUTO_INCREMENT PRIMARY KEY, age int);
			CREATE TABLE huge (id bigint unsigned AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 18000000000000000000;
			CREATE TABLE `second` (kind int DEFAULT 0, id int AUTO_INCREMENT, PRIMARY KEY (kind, id)) ENGINE = MyISAM;
			CREATE TABLE side (code int DEFAULT 0 PRIMARY KEY, id int AUTO_INCREMENT, KEY by_id (id));
			INSERT INTO people VALUES (-1, -10), (0, 0), (1, 10);
			INSERT INTO `second` VALUES (1, 5);
			INSERT INTO side VALUES (1, 7);
			SELECT auto_increment FROM information_schema.tables WHERE table_schema = database();
			SQL
		$shop->start;
		$source->run('INSERT INTO people VALUES (40, 1)', 'DELETE FROM people WHERE id = 40');
		exits($shop->command('quiesce'), 0, 'quiesce succeeds');
		is_replica($source, $replica, 'no row has changed, not even the one numbered 0');
		is(next_number($replica, 'people'), 41, 'a new row gets no number that the source has used');
		is(next_number($mapped, 'clients', 'number'), 41, 'also under other names');
		is(next_number($replica, 'huge'), '18000000000000000000', 'also beyond 2^63');
		is(next_number($replica, 'side'), 8, 'also outside the key');
		is(next_number($replica, '`second`'), 6, 'also where no index starts with the column');
		exits($shop->command('quiesce'), 0, 'it can be repeated');
		is(next_number($replica, 'people'), 42, 'and lowers no counter');

		$shop->go_on('resume');
		$shop->replicate(<<~'SQL');
			DELETE FROM people WHERE id = 0;
			INSERT INTO people VALUES (0, 5), (NULL, 6);
			INSERT INTO huge VALUES (0);
			ALTER TABLE people MODIFY id int NOT NULL, MODIFY age int NOT NULL, DROP PRIMARY KEY, ADD PRIMARY KEY (age);
			ALTER TABLE side MODIFY id int NOT NULL, DROP INDEX by_id;
			ALTER TABLE side ADD later int AUTO_INCREMENT UNIQUE;
			ALTER TABLE huge CHANGE id number bigint unsigned AUTO_INCREMENT;
			ALTER TABLE `second` DROP PRIMARY KEY, DROP id, ADD PRIMARY KEY (kind);
			SQL
		is_replica($source, $replica, 'rows and schema changes stream as before');
		$source->run('ALTER TABLE side ALTER id SET DEFAULT 0');
		mentions($shop->command('quiesce')->output, [ 'mapped', '"later"', 'NOT NULL' ],
			'a column that allows NULL, as one added beside soft-deleted rows, is named');
		$mapped->run('ALTER TABLE side MODIFY later int NOT NULL');
		exits($shop->command('quiesce'), 0, 'a later quiesce succeeds');
		is(next_number($replica, 'side', 'later'), next_number($source, 'side', 'later'),
			'and moves the counter to the column that has it now');
		$shop->go_on('resume');
		$shop->replicate('ALTER TABLE side MODIFY later int NOT NULL, DROP INDEX later');
		is_replica($source, $replica, 'which can lose its index in turn');
	};

	return if !$server->is_mariadb;
	scenario_on $server, 'sequences' => sub ($shop) {
		my $source = $shop->source;
		my $replica = $shop->add_database($server, 'replica');
		$source->run(<<~'SQL');
			CREATE SEQUENCE numbers START WITH 100 INCREMENT BY 10 NOCACHE;
			CREATE SEQUENCE countdown START WITH -1 INCREMENT BY -1 CACHE 5;
			CREATE TABLE tickets (id int DEFAULT nextval(numbers) PRIMARY KEY);
			INSERT INTO tickets VALUES (), ();
			DO nextval(countdown);
			SQL
		$shop->start;
		exits($shop->command('quiesce'), 0, 'quiesce succeeds');
		is(next_number($replica, 'tickets'), 120, 'a default draws on the sequence');
		is($source->value('SELECT nextval(numbers)'), 120, q{which is the target's own});
		is($replica->value('SELECT nextval(countdown)'), -6, 'one that is no default goes on after its cache');
		exits($shop->command('quiesce'), 0, 'it can be repeated');
		cmp_ok($replica->value('SELECT nextval(countdown)'), '<', -6, 'and takes no sequence back');
		$shop->go_on('resume');
		$shop->replicate('INSERT INTO tickets VALUES ()', 'ALTER TABLE tickets ADD note text');
		is_replica($source, $replica, 'the stream goes on');
	};
};

done_testing;
