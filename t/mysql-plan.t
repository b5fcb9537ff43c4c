#!/usr/bin/perl
# mysql-plan.t - `instar plan` on MariaDB and MySQL: what it foresees, and what it says that it cannot
use v5.36;
use utf8;
use lib 't/lib';
use Cpanel::JSON::XS ();
use Encode qw(encode_utf8);
use Test::More;
use Test::Instar;

sub rehearsal ($shop, $script) {
	my $path = $shop->service->path('migration.sql');
	write_file($path, encode_utf8($script));
	return Cpanel::JSON::XS->new->decode($shop->command('plan', '--sql', $path, '--json')->stdout);
}

# Each change or doubt as 'LINE: TEXT', without the database's name.
sub listed ($shop, $report, $key) {
	my $database = $shop->source->name;
	my @lines;
	for my $statement ($report->{statements}->@*) {
		push @lines, map { "$statement->{line}: " . s/\b$database\.//gr } $statement->{$key}->@*;
	}
	return \@lines;
}

my $DUMP = <<~'SQL';
	/*M!999999\- enable the sandbox mode */
	-- it's a comment; DROP TABLE orders;
	/*!40101 SET @OLD_MODE = @@sql_mode, sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES'), NAMES utf8mb4 */;
	ALTER TABLE "orders" ADD "größe" int COMMENT 'a;b\';' /* ; */; # DROP TABLE orders;
	SET sql_mode = @OLD_MODE;;
	/*!40000 ALTER TABLE orders ADD note varchar(9) DEFAULT "x;" */; /*!999999 DROP TABLE orders */;
	DELIMITER $$
	CREATE DEFINER = `admin`@`127.0.0.1` PROCEDURE tidy() BEGIN
		IF 1 THEN DROP TABLE orders; END IF; SELECT CASE WHEN 1 THEN 2 END;
	END$$
	CREATE TABLE pets (id int PRIMARY KEY);
	TRUNCATE pets$$
	delimiter ;
	CREATE TEMPORARY TABLE pets (a int); ALTER TABLE pets ADD b int; DROP TABLE pets;
	CREATE VIEW cheap AS SELECT 1; RENAME TABLE cheap TO dear, known TO seen; GRANT SELECT ON dear TO nobody;
	START TRANSACTION; UPDATE orders SET note = 'DROP TABLE orders;'; COMMIT; SHOW CREATE TABLE orders;
	use mysql
	DROP TABLE orders;
	USE `DATABASE`;
	RENAME TABLE pets TO animals\G
	DROP TABLE animals
	SQL

my @DOUBTS = (
	'CALL tidy()' => 'cannot be told',
	'EXECUTE prepared' => 'cannot be told',
	'ALTR TABLE orders ADD a int' => 'no statement',
	'ALTER TABLE orders ADD a itn' => '"itn"',
	'ALTER TABLE oders ADD a int' => 'no table oders',
	'ALTER TABLE orders DROP missing' => 'no column "missing"',
	'ALTER TABLE orders ADD item int' => '"item" already',
	'ALTER TABLE orders ADD PRIMARY KEY (item)' => '"PRIMARY" already',
	'ALTER TABLE orders ADD a int AUTO_INCREMENT' => 'no index',
	'DROP INDEX missing ON orders' => 'no index "missing"',
	'CREATE TABLE orders (a int)' => 'orders already',
	'RENAME TABLE lines_of TO orders' => 'orders already',
	'DROP TABLE orders' => 'refers to the table',
	'CREATE TABLE totals SELECT 1 AS a' => 'come of a query',
	'ALTER TABLE totals ADD b int' => 'earlier statement',
	'RENAME TABLE mysql.staged TO arrived' => 'not followed',
	'source more.sql' => 'not read',
	'SET sql_mode = lower(@unknown)' => 'sql_mode',
	'SET sql_log_bin = 0; DELETE FROM orders; SET sql_log_bin = 1' => 'sql_log_bin',
	'COMMIT DROP TABLE orders' => 'delimiter',
	'INSERT INTO orders (id) VALUES (2) ALTER TABLE orders DROP item' => 'delimiter',
	q{SELECT 'open} => 'no end',
);

sub test_scripts ($shop) {
	my $database = $shop->source->name;
	my $report = rehearsal($shop, $DUMP =~ s/DATABASE/$database/r =~ s/\n/\r\n/gr);
	is_deeply(
		listed($shop, $report, 'changes'),
		[
			'4: orders: column größe added', '6: orders: column note added', '11: pets: created',
			'12: pets: truncated', '20: pets: renamed to animals', '21: animals: dropped'
		],
		'a file is split as the client splits it');
	is_deeply(listed($shop, $report, 'doubts'), [], 'and nothing in it is in doubt');

	my @statements = @DOUBTS[ grep { $_ % 2 == 0 } keys @DOUBTS ];
	$report = rehearsal($shop, join ";\n", @statements);
	my %doubts = map { split /: /, $_, 2 } listed($shop, $report, 'doubts')->@*;
	mentions($doubts{ $_ + 1 }, [ $DOUBTS[ 2 * $_ + 1 ] ], "in doubt: $statements[$_]") for keys @statements;
	is_deeply(listed($shop, $report, 'changes'), [], 'none of those is taken for a change');

	$report = rehearsal($shop,
		'SET foreign_key_checks = 0; DROP TABLE orders; ALTER TABLE lines_of ADD IF NOT EXISTS a int');
	is(listed($shop, $report, 'changes')->[0], '1: orders: dropped', 'foreign_key_checks is followed');
	is(scalar listed($shop, $report, 'doubts')->@*, $shop->source->server->is_mariadb ? 0 : 1,
		q{MariaDB's own syntax passes only there});
	return;
}

sub test_copies ($shop) {
	my $migration = <<~'SQL';
		ALTER TABLE lines_of ADD token char(36) DEFAULT (uuid());
		ALTER TABLE orders MODIFY quantity bigint, ADD city varchar(9) DEFAULT 'Rome';
		ALTER TABLE parts TRUNCATE PARTITION p0;
		SQL
	my $database = $shop->source->name;
	my $report = rehearsal($shop, $migration);
	is_deeply([ sort keys $report->{copies}->%* ], [ "$database.lines_of", "$database.parts" ],
		'it names the tables that would be copied again');
	cmp_ok($report->{copies}{"$database.parts"}{bytes}, '>', 0, 'with their sizes');
	return;
}

on_each_mysql sub ($server) {
	scenario_on $server, 'migrations' => sub ($shop) {
		my $source = $shop->source;
		$shop->add_sqlite('local');
		$source->run(<<~'SQL');
			CREATE TABLE lines_of (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES orders (id));
			CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2;
			CREATE VIEW known AS SELECT 1;
			INSERT INTO lines_of VALUES (1, 1);
			INSERT INTO parts VALUES (1), (2);
			SQL
		$shop->start;
		my $status = $server->is_mariadb ? 'SHOW MASTER STATUS' : 'SHOW BINARY LOG STATUS';
		my $log_end = $source->rows($status);
		$source->run('BEGIN', 'SELECT * FROM orders FOR UPDATE');
		test_scripts($shop);
		test_copies($shop);
		$source->run('ROLLBACK');
		is_deeply($source->rows($status), $log_end, 'the server has run none of it');
	};
};

done_testing;
