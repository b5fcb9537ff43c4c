#!/usr/bin/perl
# mysql-ddl.t - after each statement, the mysql plugin's schema is the server's, and it knows what old rows hold
use v5.36;
use lib 't/lib';
use Encode qw(decode_utf8);
use Test::More;
use Test::Instar;
use Test::Instar::MysqlSchema;
use Test::Instar::MysqlServer;
use Test::Instar::RandomMysqlDdl qw(random_statement);
use Test::Instar::Scratch qw(read_file);

# SEED=7 tries another seed, SEED="$(seq 50)" many; STEPS sets the length of a script.
my @SEEDS = split ' ', $ENV{SEED} // '1 2 3';
my $STEPS = $ENV{STEPS} // 150;

sub new_schema ($server) {
	return Test::Instar::MysqlSchema->new($server->create_database('source'));
}

sub script ($name) {
	return split /;\n/, decode_utf8(read_file("t/fixtures/ddl/$name.sql"));
}

# What a table's change costs, in the words of the scripts.
sub work_of ($change) {
	my $table = $change->{after} or return;
	my %stale = map { $_->{column} => $_->{staleness} } ($change->{effects} // [])->@*;
	my @rewritten = map { $_->{name} } grep { $stale{ $_->{id} } } $table->{columns}->@*;
	return (
		@rewritten ? "rewrites @rewritten" : (),
		$change->{truncated} ? 'truncated' : (),
		$change->{rows_added} ? 'adds rows' : (),
		$change->{rows_removed} ? 'removes rows' : (),
		$table->{notes}{lost} ? 'lost' : (),
	);
}

sub work ($outcome) {
	return join ', ', map { work_of($_) } $outcome->{changes}->@*;
}

# Each table of a change by its id, with its new name.
sub moves ($outcome) {
	return { map { $_->{table} => $_->{after} && $_->{after}{name} } $outcome->{changes}->@* };
}

sub names ($outcome) {
	return join ' ', map { $_->[1] // '*' } $outcome->{names}->@*;
}

sub play_script ($server, $name) {
	my $schema = new_schema($server);
	for my $statement (script($name)) {
		my $expected = $statement =~ /^-- expect: (.*)/m ? $1 : '';
		my ($first_line) = $statement =~ /^(?!--)(.+)/m;
		my @faults = $schema->differences_after($statement);
		my $work = work($schema->outcome);
		push @faults, "the work is '$work', not '$expected'" if $work ne $expected;
		is_deeply(\@faults, [], substr $first_line =~ tr/#//dr, 0, 70) or diag explain \@faults;
		$schema->restart;
	}
	ok($schema->finish, 'the schema closes cleanly');
	return;
}

sub play_random ($server, $seed) {
	my $schema = new_schema($server);
	my (@accepted, @faults);
	srand $seed;
	for (1 .. $STEPS) {
		my $statement = random_statement($server->is_mariadb, $schema->tables);
		$schema->server_accepts($statement) or next;
		push @accepted, $statement;
		last if @faults = $schema->differences;
	}
	is_deeply(\@faults, [], "seed $seed: the schema is the server's")
		or diag join "\n", @accepted, explain \@faults;
	cmp_ok(scalar @accepted, '>', $STEPS / 5, "seed $seed: the server takes enough of the statements");
	ok($schema->finish, "seed $seed: the schema closes cleanly");
	return;
}

for my $engine (Test::Instar::MysqlServer->engines) {
	my $server = Test::Instar::MysqlServer->shared($engine);
	subtest "$engine: $_.sql" => \&play_script, $server, $_ for 'both', $engine;
	subtest "$engine: generated statements" => sub { play_random($server, $_) for @SEEDS };
}

my $server = Test::Instar::MysqlServer->shared('mariadb');

# Tables a and b, which the server does not have.
sub two_tables () {
	my $schema = new_schema($server);
	$schema->tell_only("CREATE TABLE $_ (id INT PRIMARY KEY, v VARCHAR(9))") for qw(a b);
	return $schema, map { $schema->table($_)->{id} } qw(a b);
}

subtest 'a chain of renames is one change, of its net effect' => sub {
	my ($schema, $one, $two) = two_tables();
	is_deeply(moves($schema->tell_only('RENAME TABLE a TO c, b TO a, c TO b')), { $one => 'b', $two => 'a' },
		'a swap');
	is_deeply(moves($schema->tell_only('RENAME TABLE a TO other.a, other.a TO a')), {}, 'there and back');
	is_deeply(moves($schema->tell_only('RENAME TABLE temporary TO a')), {}, 'an unknown table replaces none');
	is_deeply(moves($schema->tell_only('RENAME TABLE a TO other.a')), { $two => undef }, 'out of sight');
};

subtest 'ids are not used twice, also after a restart' => sub {
	my ($schema, $one, $two) = two_tables();
	$schema->tell_only($_) for 'ALTER TABLE a DROP v', 'DROP TABLE b';
	$schema->restart;
	$schema->tell_only('ALTER TABLE a ADD v INT');
	is($schema->table('a')->{columns}[1]{id}, 3, 'of a column');
	is_deeply(moves($schema->tell_only('CREATE OR REPLACE TABLE a (id INT)')), { $one => undef, $two + 1 => 'a' },
		'of a table');
};

subtest 'indexes of more than plain columns are native' => sub {
	my ($schema) = two_tables();
	$schema->tell_only('ALTER TABLE a ADD UNIQUE (v), ADD UNIQUE (v(3), id DESC), ADD FULLTEXT (v)');
	$schema->tell_only(q{CREATE INDEX i ON a ((v||"'"))});
	is_deeply(
		[ map { $_->{native} } $schema->table('a')->{indexes}->@* ],
		[ undef, 'UNIQUE INDEX (`v`(3), `id` DESC)', 'FULLTEXT INDEX (`v`)', q{INDEX ((v||''''))} ],
		'their definitions'
	);
};

subtest 'a table is lost until it is adopted' => sub {
	my ($schema, $one) = two_tables();
	my $outcome = $schema->tell_only('ALTER TABLE a ADD w INT, FROBNICATE v');
	like($outcome->{problem}, qr/expected .* at "FROBNICATE v"/, 'the problem quotes the place');
	is(work($outcome), 'lost', 'the table is lost');
	is(scalar $schema->table('a')->{columns}->@*, 2, 'no clause is applied');
	$schema->restart;
	is(work($schema->tell_only('ALTER TABLE a ADD x INT, RENAME TO c')), 'lost', 'it stays so after a restart');
	is_deeply(moves($schema->tell_only('CREATE TABLE d LIKE c')), {}, 'its likeness is not known');

	$outcome = $schema->adopt('c', 'CREATE TABLE c (w int DEFAULT 1, id int NOT NULL) CHARSET=latin1');
	is_deeply(moves($outcome), { $one => 'c' }, 'it keeps its id');
	is_deeply([ map { $_->{id} } $schema->table('c')->{columns}->@* ], [ 3, 1 ], 'its columns keep theirs');
	is(work($outcome), 'rewrites w', 'a column that was missed has no fill');
	like($schema->adopt('c', 'CREATE TABLE c (w wavelet)')->{error}, qr/a data type/, 'nonsense is not adopted');
};

subtest 'statements that failed, or may have meant a temporary table' => sub {
	my ($schema, $one) = two_tables();
	is_deeply(moves($schema->tell_only('CREATE OR REPLACE TABLE a (v INT, v INT)', error_code => 1060)),
		{ $one => undef }, 'a failed CREATE OR REPLACE drops the table');
	is(work($schema->tell_only('TRUNCATE b', error_code => 1317)), 'lost', 'another failure loses it');

	($schema) = two_tables();
	$schema->tell_only($_) for 'CREATE TEMPORARY TABLE a (other INT)', 'DROP TEMPORARY TABLE b';
	is_deeply([ map { $_->{columns}[0]{name} } $schema->tables ], [qw(id id)], 'temporary tables are passed over');
	is(work($schema->tell_only('TRUNCATE b', uses_temporary_table => 1)), 'truncated', 'b is not hidden');
	is(work($schema->tell_only('TRUNCATE a', uses_temporary_table => 1)), 'lost', 'a may be');
};

subtest 'MySQL logs a CREATE TABLE IF NOT EXISTS that did nothing' => sub {
	my $schema = new_schema(Test::Instar::MysqlServer->shared('mysql'));
	$schema->tell_only('CREATE TABLE IF NOT EXISTS a (id INT)', may_be_idle => 1);
	ok(!$schema->table('a'), 'one that may have met an unknown table is not believed');
	$schema->tell_only('CREATE TABLE IF NOT EXISTS a (id INT)');
	ok($schema->table('a'), 'any other is');
};

subtest 'statements in place of row events' => sub {
	my ($schema) = two_tables();
	my %targets = (
		'INSERT LOW_PRIORITY IGNORE INTO a SELECT * FROM b' => 'a',
		'/* x */ REPLACE `b` SET id = 1' => 'b',
		'UPDATE a AS x JOIN (b, other.c) USING (id) SET x.v = 1, x.id = 2' => 'a b c',
		'DELETE FROM a WHERE id IN (SELECT id FROM b) ORDER BY id, v' => 'a',
		q{LOAD DATA INFILE 'into table b' REPLACE INTO TABLE a} => 'a',
		'SELECT `changes_rows`(1)' => '',
	);
	for my $statement (sort keys %targets) {
		my $outcome = $schema->tell_only($statement);
		is("$outcome->{kind}: " . names($outcome), "dml: $targets{$statement}", $statement);
	}
	my $outcome = $schema->tell_only('CREATE TABLE c (id INT) SELECT * FROM a');
	is_deeply([ names($outcome), moves($outcome) ], [ 'c', {} ], 'the table of a SELECT is left unknown');
	is($schema->tell_only(q{CREATE EVENT e DO DROP TABLE a ' (})->{kind}, 'other', 'others are not parsed');
};

subtest 'a database takes its tables with it' => sub {
	my ($schema) = two_tables();
	my $database = $schema->table('a')->{namespace};
	$schema->tell_only("DROP DATABASE $database");
	is(scalar $schema->tables, 0, 'they are dropped');
	$schema->tell_only("CREATE DATABASE $database", server_collation => 'latin1_bin');
	$schema->restart;
	$schema->tell_only('CREATE TABLE a (v TEXT)');
	like($schema->table('a')->{columns}[0]{type}{native}, qr/latin1_bin/, "a new one has the server's collation");
};

subtest 'a statement that is cut short is survived' => sub {
	my ($schema) = two_tables();
	my $statement = q{ALTER TABLE a ADD /*!50100 c ENUM('x\'', 0x41) */ DEFAULT (_utf8'x'), }
		. q{ADD FOREIGN KEY (`v`) REFERENCES b (v) ON DELETE SET NULL};
	my @outcomes = map { $schema->tell_only(substr $statement, 0, $_) } 0 .. length $statement;
	cmp_ok(scalar(grep { $_->{problem} } @outcomes), '>', @outcomes / 2, 'most cuts are problems');
	ok($schema->finish, 'none is a crash');
};

subtest 'lower_case_table_names' => sub {
	my $schema = new_schema(Test::Instar::MysqlServer->new('mariadb', lower_case_table_names => 1));
	my @statements = (
		'CREATE TABLE Parent (Id INT PRIMARY KEY)',
		'CREATE TABLE Child (Id INT, FOREIGN KEY (id) REFERENCES PARENT (id))',
		'RENAME TABLE pArent TO Elder',
		'ALTER TABLE CHILD DROP FOREIGN KEY child_ibfk_1',
	);
	is_deeply([ $schema->differences_after($_) ], [], $_) for @statements;
};

scenario_on $server, 'what the log leaves in doubt ends right on a target' => sub ($shop) {
	my $local = $shop->add_sqlite('local');
	$shop->source->run(<<~'SQL');
		CREATE TABLE parent (id int PRIMARY KEY);
		CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent (id) ON DELETE CASCADE);
		INSERT INTO parent VALUES (1), (2), (3);
		INSERT INTO child VALUES (10, 1), (20, 2), (30, 3);
		SQL
	$shop->start;
	$shop->replicate('CREATE TEMPORARY TABLE parent (other int)', 'RENAME TABLE parent TO scratch',
		'DELETE FROM parent WHERE id = 1');
	is_replica($shop->source, $local, 'after the RENAME of a temporary table that hid a real one');
	$shop->replicate('ALTER TABLE child DROP CONSTRAINT child_ibfk_1, ALGORITHM = COPY',
		'DELETE FROM parent WHERE id = 2');
	is_replica($shop->source, $local, 'after a foreign key that may or may not have been dropped');
};

done_testing;
