#!/usr/bin/perl
# values.t - values of every type arrive whole, by copy and by stream
use v5.36;
use utf8;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $DEFINITIONS = <<~'SQL';
	CREATE TYPE mood AS ENUM ('calm', 'on edge');
	CREATE TYPE parcel AS (label text, grams integer);
	CREATE DOMAIN percent AS numeric(5, 2) CHECK (VALUE <= 100);
	SQL

my %SAMPLES = (
	'boolean' => [qw(true false)],
	'smallint' => [qw(-32768 32767)],
	'integer' => [qw(-2147483648 2147483647)],
	'bigint' => [qw(-9223372036854775808 9223372036854775807 9007199254740993)],
	'numeric' => [qw(0.1 -123456789012345678901234567890.000000000000000000001 NaN)],
	'numeric(10,2)' => [qw(0.10 -99999999.99)],
	'money' => [qw(-1234.50 92233720368547758.07)],
	'real' => [qw(0.1 3.4028235e38 1e-45 -Infinity NaN)],
	'double precision' => [qw(0.30000000000000004 1.7976931348623157e308 5e-324 Infinity NaN)],
	'text' => [ '', 'NULL', '\N', '007', "tab\t, line\r\n, \\ \" ' \x01", 'žluťoučký 日本語 🦋' ],
	'varchar(5)' => [ 'ééééé', ' a ' ],
	'char(4)' => [ 'ab', '' ],
	'bytea' => [ '\x', '\x00ff5c0a' ],
	'bit(4)' => ['0010'],
	'bit varying' => [ '', '00101' ],
	'date' => [qw(2024-02-29 0001-01-01 infinity -infinity)],
	'time' => [qw(00:00:00 23:59:59.999999 24:00:00)],
	'timetz' => ['12:30:00.5+05:45'],
	'timestamp' => [ '2024-02-29 23:59:59.000001', 'infinity' ],
	'timestamptz' => [ '2024-03-31 02:30:00.25+05:45', '1901-01-01 00:00+00', '-infinity' ],
	'interval' => [ '1 year 2 mons -3 days 04:05:06.7', '0' ],
	'uuid' => ['0b5e7c1a-93d4-4f6e-8a21-5c7d9e0f1a2b'],
	'json' => [ qq({"b": 1,\n "a": [12345678901234567890123, null]}), '[]' ],
	'jsonb' => ['{"clé": {"n": 0.25, "s": "\"\\\\"}}'],
	'xml' => ['<a b="c">d</a>'],
	'inet' => [qw(192.0.2.1/24 2001:db8::1)],
	'macaddr' => ['02:00:5e:00:53:01'],
	'point' => ['(1.5,-2)'],
	'int4range' => [ '[1,10)', 'empty' ],
	'tsvector' => [q{'tea':1 'time':2}],
	'integer[]' => [ '{}', '{1,NULL}', '{{1,2},{3,4}}', '[0:1]={7,8}' ],
	'text[]' => ['{"a,b","\"","\\\\","NULL",NULL,""}'],
	'numeric[]' => ['{0.1,12345678901234567890.5}'],
	'timestamptz[]' => ['{"2024-02-29 12:00+01"}'],
	'mood' => ['on edge'],
	'mood[]' => ['{calm,"on edge"}'],
	'parcel' => [ '("a ""b""",5)', '(,)' ],
	'percent' => ['99.50'],
);

sub table_for ($type) {
	return 'of_' . ($type =~ s/\[\]/_array/r =~ s/\W+/_/gr);
}

# One table for each type, so that a difference names the type.
sub create_samples ($source, $key) {
	$source->run($DEFINITIONS,
		map { 'CREATE TABLE ' . table_for($_) . " (id serial $key, sample $_)" } keys %SAMPLES);
	return insert_samples($source);
}

sub insert_samples ($source) {
	for my $type (sort keys %SAMPLES) {
		my $values = join ', ', map { '(' . $source->handle->quote($_) . ')' } undef, $SAMPLES{$type}->@*;
		$source->run('INSERT INTO ' . table_for($type) . " (sample) VALUES $values");
	}
	return;
}

for my $key ('PRIMARY KEY', '') {
	scenario 'every type, ' . ($key ? 'with' : 'without') . ' a key' => sub ($shop) {
		my $source = $shop->source;
		my $targets = [ $shop->add_sql_targets->@*, $shop->add_feed ];
		create_samples($source, $key);
		$shop->start;
		is_replica($source, $targets, 'copied values are whole');
		insert_samples($source);
		$shop->catch_up;
		is_replica($source, $targets, 'inserted values are whole');
		$shop->replicate(map { 'UPDATE ' . table_for($_) . ' SET id = -id' } keys %SAMPLES);
		is_replica($source, $targets, 'rows with such values are found and updated');
	};
}

scenario 'databases with unusual settings' => sub ($shop) {
	my $source = $shop->source;
	my $targets = [ $shop->add_sql_targets->@*, $shop->add_feed ];
	my @settings = (q{datestyle = 'SQL, DMY'}, q{timezone = 'Asia/Kathmandu'}, 'intervalstyle = sql_standard',
		'extra_float_digits = -5', 'bytea_output = escape', 'client_encoding = LATIN1', q{search_path = ''});
	for my $database ($source, $shop->target('postgres')) {
		$database->run(map { 'ALTER DATABASE ' . $database->name . " SET $_" } @settings);
	}
	create_samples($source, 'PRIMARY KEY');
	$shop->start;
	insert_samples($source);
	$shop->catch_up;
	is_replica($source, $targets, 'no setting changes a value');
};

scenario 'the spelling in SQLite and JSON' => sub ($shop) {
	my $sqlite = $shop->add_sqlite('sqlite');
	my $feed = $shop->add_feed;
	$shop->source->run(<<~'SQL');
		CREATE TABLE trips AS SELECT timestamptz '2024-03-01 01:30:00.25+05:30' AS left_at,
			date '0044-03-15 BC' AS planned, interval '1 day 2 hours' AS took, ARRAY[1, NULL] AS stops;
		SQL
	$shop->start;
	my ($event) = $feed->events(TableName => 'public.trips');
	my %row_in = (SQLite => $sqlite->portable_rows($sqlite->tables->{trips})->[0], JSON => $event->{data});
	for my $place (sort keys %row_in) {
		my $row = $row_in{$place};
		like($row->{left_at}, qr/^2024-02-29T20:00:00\.250*(?:Z|\+00:00)$/,
			"$place has zoned times in ISO 8601, UTC");
		like($row->{planned}, qr/^-0+43-03-15$/, "$place has years before 1 in ISO 8601");
		is($row->{took}, '1 day 02:00:00', "$place has intervals as the source spells them");
	}
	is_deeply($event->{data}{stops}, [ 1, undef ], 'JSON has arrays as arrays');
};

done_testing;
