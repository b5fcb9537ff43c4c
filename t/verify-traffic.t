#!/usr/bin/perl
# verify-traffic.t - under steady writes, cascades and schema changes, verify finds the real differences and no others
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Verify qw(findings_are spawn_verify);

my $SEED = $ENV{SEED} // 1;
my $ROUNDS = $ENV{ROUNDS} // 1;
my $ROWS = 600;
my $CALM = 100_000;    # a key that the traffic never meets

sub any_key () {
	return 1 + int rand $ROWS;
}

sub rows_of ($values_for) {
	return join ', ', map { '(' . $values_for->($_) . ')' } 1 .. $ROWS, $CALM, $CALM + 1;
}

# A statement may fail, on a key that is taken or gone.
sub verify_under_traffic ($shop, $statements, @arguments) {
	my $verify = spawn_verify($shop, @arguments);
	my $accepted = 0;
	while (!$verify->has_exited) {
		$accepted += $shop->source->accepts($statements->[ rand @$statements ]->());
	}
	note("$accepted statements ran meanwhile");
	return $verify;
}

sub check_under_traffic ($shop, $statements) {
	my $targets = $shop->add_sql_targets;
	srand $SEED;
	$shop->start;
	$shop->service->env->{INSTAR_CHUNK_ROWS} = 50;
	$shop->restart;
	findings_are(verify_under_traffic($shop, $statements), 0, [], "no false alarm, seed $SEED") for 1 .. $ROUNDS;
	$shop->catch_up;
	$_->run(<<~"SQL") for @$targets;
		UPDATE parts SET stock = -1 WHERE id = $CALM;
		UPDATE parts SET id = $CALM + 2 WHERE id = $CALM + 1;
		UPDATE moves SET amount = -1 WHERE part = $CALM;
		SQL
	findings_are(
		verify_under_traffic($shop, $statements, '--repair'),
		0,
		[ 'parts repaired 1 changed 1 missing 1 stray', 'moves repaired 1 missing 1 stray' ],
		'just the real differences are found'
	);
	$shop->catch_up;
	is_replica($shop->source, $targets, 'the repair has lost none of the traffic');
	return;
}

# Hot rows, ranges, keys that move either way, and rows that come and go.
my @WRITES = (
	sub { 'UPDATE parts SET stock = stock + 1 WHERE id <= 3' },
	sub { sprintf 'UPDATE parts SET stock = stock + 1 WHERE id BETWEEN %1$d AND %1$d + 30', any_key() },
	sub { sprintf 'UPDATE parts SET id = %d WHERE id = %d', any_key() * (rand > 0.5 ? 1 : -1), any_key() },
	sub { sprintf 'DELETE FROM parts WHERE id = %d', any_key() },
	(sub { sprintf 'INSERT INTO parts (id, stock, shelf) VALUES (%d, 0, %d)', any_key(), any_key() }) x 2,
	sub { sprintf 'INSERT INTO moves (part, amount) VALUES (%d, 1)', any_key() },
	sub { sprintf 'UPDATE moves SET amount = amount + 1 WHERE part = %d', any_key() },
	sub { sprintf 'DELETE FROM moves WHERE part = %d', any_key() },
);

# Now and then, and a few in all: a schema change has the chunk in hand read again.
sub schema_changes () {
	my @changes = map {
		(
			"ALTER TABLE parts ADD note$_ integer DEFAULT $_",
			"ALTER TABLE parts RENAME COLUMN note$_ TO remark$_",
			"ALTER TABLE moves ADD note$_ integer",
			"ALTER TABLE parts DROP COLUMN remark$_",
		)
	} 1 .. 3 * $ROUNDS;
	return sub { rand() < 0.03 && shift(@changes) || $WRITES[0]->() };
}

scenario 'from PostgreSQL' => sub ($shop) {
	$shop->source->run(
		'CREATE TABLE parts (id integer PRIMARY KEY, stock integer, shelf integer, manual text)',
		'ALTER TABLE parts ALTER manual SET STORAGE EXTERNAL',
		'INSERT INTO parts VALUES ' . rows_of(sub ($n) { "$n, 0, $n, repeat('x', $n % 3 * 1500)" }),
		'CREATE TABLE moves (part integer, amount integer)',
		'INSERT INTO moves VALUES ' . rows_of(sub ($n) { "$n, 1" }),
	);
	check_under_traffic($shop, [ @WRITES, schema_changes() ]);
};

on_mysql mariadb => sub ($server) {
	scenario_on $server, 'from MariaDB, with cascades' => sub ($shop) {
		my $cascading = 'ON DELETE CASCADE ON UPDATE CASCADE';
		$shop->source->run(
			'CREATE TABLE shelves (id integer PRIMARY KEY)',
			'INSERT INTO shelves VALUES ' . rows_of(sub ($n) { $n }),
			"CREATE TABLE parts (id integer PRIMARY KEY, stock integer,"
				. " shelf integer REFERENCES shelves (id) $cascading)",
			'INSERT INTO parts VALUES ' . rows_of(sub ($n) { "$n, 0, $n" }),
			"CREATE TABLE moves (part integer REFERENCES parts (id) $cascading, amount integer)",
			'INSERT INTO moves VALUES ' . rows_of(sub ($n) { "$n, 1" }),
			"CREATE TABLE labels (part integer PRIMARY KEY REFERENCES parts (id) $cascading)",
			'INSERT INTO labels VALUES ' . rows_of(sub ($n) { $n }),
		);
		my @cascades = (
			sub { sprintf 'DELETE FROM shelves WHERE id = %d', any_key() },
			sub { sprintf 'UPDATE shelves SET id = %d WHERE id = %d', any_key(), any_key() },
			(sub { sprintf 'INSERT INTO shelves VALUES (%d)', any_key() }) x 2,
			sub { sprintf 'INSERT INTO labels VALUES (%d)', any_key() },
		);
		check_under_traffic($shop, [ @WRITES, @cascades, schema_changes() ]);
	};
};

done_testing;
