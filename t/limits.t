#!/usr/bin/perl
# limits.t - input up to each limit of docs/limits.md is taken, and beyond it is refused, under a cap on memory
#
# The fuzz targets read it, and their main() sets the cap.
use v5.36;
use lib 't/lib';
use Compress::Zlib qw(compress);
use File::Temp qw(tempdir);
use Test::More;
use Test::Instar;
use Test::Instar::Process;
use Test::Instar::Service;

my $FOLDER = tempdir(CLEANUP => 1);
my $MEGABYTE = 1 << 20;

# Why the target refuses the input, which is made of these pieces; or nothing.
sub refusal ($target, @pieces) {
	write_file("$FOLDER/input", join "\n~~", @pieces);
	my $replay = Test::Instar::Process->run([ Test::Instar::Service->built("t/fuzz/$target"), "$FOLDER/input" ]);
	return "it died: @{[ $replay->stderr ]}" if $replay->stdout !~ /^(?:not )?ok 1/m;
	return $replay->stdout =~ /^# refused: (.*)/m ? $1 : '';
}

# `$make` gives the pieces of an input that has so many of something.
sub has_limit ($target, $what, $limit, $make, $message = qr/limit of $limit\b/) {
	is refusal($target, $make->($limit)), '', "$limit $what are taken";
	return like refusal($target, $make->($limit + 1)), $message, 'and one more is refused';
}

sub list_of ($count, $pattern) {
	return join ',', map { $pattern =~ s/#/$_/gr } 1 .. $count;
}

subtest 'the configuration' => sub {
	my $top = "state_dir: s\n";
	my $source = 'source: {plugin: mysql, url: "mysql://h/d"}';

	has_limit config => 'bytes', $MEGABYTE, sub ($count) { $top . '#' x ($count - length $top) }, qr/limit of 1MB/;
	has_limit config => 'levels', 32, sub ($count) { "${top}x-: " . '[' x ($count - 1) . ']' x ($count - 1) };
	has_limit config => 'targets', 4096, sub ($count) {
		"${top}x-: &t {plugin: mysql, url: u}\npipelines: {p: {$source, targets: {@{[ list_of($count, 't#: *t') ]}}}}";
	};
	my $laughs = join '', "x-0: &0 ha\n", map { "x-$_: &$_ [*@{[ $_ - 1 ]}, *@{[ $_ - 1 ]}]\n" } 1 .. 60;
	like refusal(config => $top . $laughs), qr/limit of 16MB/, 'aliases of aliases are refused';
	like refusal(config => "${top}x-: " . '{<<: ' x 30 . '{' . list_of(40_000, '#: 0') . '}' x 31),
		qr/limit of 16MB/, 'so are merges of merges';
	like refusal(config => "#\xc2\x85%TAG ! a\n---\n$top"), qr/%TAG/, 'and %TAG, after any line break';
};

subtest 'the admin socket' => sub {
	has_limit admin => 'bytes', 16_383, sub ($count) { 'help' . ' ' x ($count - 4) . "\n" }, qr/16383 bytes/;
};

subtest 'DDL of MySQL' => sub {
	my $table = sub ($elements) { "\nCREATE TABLE t ($elements)" };
	my $nested = sub ($depth) { $table->('a INT, CHECK ' . '(' x $depth . '1' . ')' x $depth) };

	is refusal(ddl => $nested->(100_000)), '', 'parentheses may nest deeply';
	like refusal(ddl => $nested->(500_000)), qr/tokens than the limit of 1000000/, 'as far as the tokens go';
	is refusal(ddl => "\nINSERT INTO t VALUES " . '(1),' x 500_000), '', 'what is not read does not count';
	has_limit ddl => 'columns', 5000, sub ($count) { $table->(list_of($count, '`#` INT')) };
	has_limit ddl => 'clauses', 10_000, sub ($count) { "\nALTER TABLE t " . list_of($count, 'DROP c#') };
	has_limit ddl => 'indexes', 256, sub ($count) { $table->('a INT, ' . list_of($count, 'KEY k# (a)')) };
	has_limit ddl => 'parts of a key', 128, sub ($count) { $table->('a INT, KEY (' . list_of($count, 'a') . ')') };
	has_limit ddl => 'bytes of BINARY', 1024, sub ($count) { $table->("a BINARY($count) DEFAULT ''") };
	has_limit ddl => 'labels of a SET', 64, sub ($count) { $table->('a SET(' . list_of($count, q{'#'}) . ')') };
	has_limit ddl => 'labels of an ENUM', 65_535, sub ($count) {
		$table->('a ENUM(' . list_of($count, q{'#'}) . ')') . ";\nALTER TABLE t ADD b INT";
	};
};

subtest 'the binary log' => sub {
	my $array_of = sub ($value) { pack 'C v v C v a*', 2, 1, 6 + length $value, ord $value, 7, substr $value, 1 };
	my $arrays = sub ($depth) {
		my $document = "\x0c\x00";
		$document = $array_of->($document) for 1 .. $depth;
		return 'j', $document;
	};
	has_limit binlog => 'levels of JSON', 128, $arrays, qr/too deep/;

	my @opening = ('m', pack 'C x Q< V C', 162, 1, 0, 1);
	my $query = sub ($length) { pack 'C x15 C N a*', 165, 0x84, $length, compress(' ' x $MEGABYTE, 9) };
	is refusal(binlog => @opening, $query->($MEGABYTE)), '', 'an event may be compressed as far as zlib goes';
	like refusal(binlog => @opening, $query->(1 << 30)), qr/damaged/, 'but cannot claim more';

	# A frame of zstd, with one raw block that is an event's header.
	my $frame = pack 'V x C C x2 x9 V x6', 0xfd2fb528, 0, 19 << 3, 1 << 31;
	like refusal(binlog => @opening, "\x28\0\2\1\0\0$frame"), qr/limit of 1GB/, 'nor can one in a payload';
};

subtest "a PostgreSQL table's description" => sub {
	my $described = sub ($depth) {
		my $type = '{"name":"r","members":[{"name":"f","type":' x $depth . '{"name":"int"}' . '}]}' x $depth;
		my $table = qq({"schema":"s","name":"t","logged":true,"columns":[{"id":1,"name":"a","type":$type}]});
		return pack('a x20', 'B'), pack('a N Z* Z* a n x40', 'R', 1, '_instar', 'log', 'd', 4),
			"i1\t0\tnew\t9\t" . '0' x 32 . $table, pack 'a x25', 'C';
	};
	is refusal(pgoutput => $described->(600)), '', 'types may nest deeply';
	like refusal(pgoutput => $described->(100_000)), qr/limit of 2048/, 'as far as its JSON may';
};

done_testing;
