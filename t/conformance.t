#!/usr/bin/perl
# conformance.t - every bundled plugin passes `instar conform`, and writers with a fault do not
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Plugin qw(build_fixture conforms spawn_kit);
use Test::Instar::PostgresServer;
use Test::Instar::Scratch qw(scratch_folder scratch_path);
use Test::Instar::Service;
use Test::Instar::SqliteDatabase;

my $CHECKS_OF_TABLES = 69;
my $CHECKS_OF_LOG = 62;
my $CHECKS_OF_READER = 5;
my $KIT_SECONDS = 300;

sub has_bystander ($database) {
	$database->run('CREATE TABLE orders (id integer PRIMARY KEY, item varchar(20), day date)',
		q{INSERT INTO orders VALUES (1, 'tea', '2024-02-29'), (2, 'milk', NULL), (3, '', NULL)});
	return $database;
}

sub writer_conforms ($database) {
	my %settings = has_bystander($database)->settings;
	my $plugin = delete $settings{plugin};

	# The kit connects a hundred times, and each TLS handshake would first read the system's authorities.
	$settings{url} .= '?ssl-mode=disabled' if $plugin eq 'mysql';
	my $scratch = scratch_folder('kit');
	my $kit = spawn_kit([ $plugin, map { "$_=$settings{$_}" } keys %settings ], env => { TMPDIR => $scratch });
	conforms $kit, $CHECKS_OF_TABLES, "the $plugin writer passes";
	tables_are $database, ['orders'], 'it leaves no table behind';
	rows_are $database, 'SELECT id FROM orders', [ 1, 2, 3 ], 'nor harms another';
	is_deeply [ glob "$scratch/*" ], [], 'and its scratch folder is gone';
	return;
}

sub plugin_conforms ($server) {
	my $database = $server->create_database('kit');
	writer_conforms($database);
	my %settings = $database->settings;
	$database->run('CREATE TABLE notes (note text)', q{INSERT INTO notes VALUES ('a')});
	conforms spawn_kit([ $settings{plugin}, '--reader', 'url=${URL}' ], env => { URL => $settings{url} }),
		$CHECKS_OF_READER, 'so does the reader';
	$database->discard;
	return;
}

sub spawn_broken ($library, $plugin, @faults) {
	my $real = Test::Instar::Service->built("plugins/$plugin.so");
	return spawn_kit([$library], env => { FAULTS => "@faults", REAL_PLUGIN => $real });
}

subtest sqlite => sub { writer_conforms(Test::Instar::SqliteDatabase->new(scratch_path('kit.db'), 'sqlite')) };
subtest postgres => sub { plugin_conforms(Test::Instar::PostgresServer->shared) };
on_each_mysql \&plugin_conforms;

subtest jsonl => sub {
	my %kits = map { $_ => spawn_kit([ 'jsonl', "format=$_" ]) } qw(instar debezium);
	conforms $kits{$_}, $CHECKS_OF_LOG, "format $_ passes" for sort keys %kits;
	my $feed = write_file(scratch_path('feed'), "somebody's line\n");
	exits spawn_kit([ 'jsonl', "path=$feed" ])->finish, 1, 'a file that is in use is refused';
	is read_file($feed), "somebody's line\n", 'and stays as it is';
};

subtest 'broken writers' => sub {
	my $library = build_fixture('broken_writer', scratch_path('broken') . '.so');
	my %verdicts = (
		loses => qr/^not ok .* a copy over old rows.*\n.* row 6 is missing/m,
		mangles => qr/^not ok .* float64\n.* is "?0\.3"?, and should/m,
		ignores => qr/^not ok .* a table is renamed/m,
		repeats => qr/^not ok .* a new table gets its rows/m,
		parts => qr/^not ok .* rows and notes.*\n.* killed after system call/m,
		meddles => qr/^not ok .* an observer opens.*\n.* created the target's file/m,
		exits => qr/^not ok .* flush\(\) commits.*\n.* exited with status 7/m,
	);
	my @runs = ([ sqlite => qw(loses mangles ignores) ], [ jsonl => qw(mangles repeats) ],
		map { [ sqlite => $_ ] } qw(parts meddles exits));
	my @kits = map { spawn_broken($library, @$_) } @runs;
	for my $run (@runs) {
		my ($plugin, @faults) = @$run;
		my $kit = shift @kits;
		exits $kit->finish($KIT_SECONDS), 1, "$plugin fails with faults: @faults";
		like $kit->stdout, $verdicts{$_}, "the kit tells where it $_" for @faults;
	}
};

subtest 'wrong usage' => sub {
	for my $case (
		[ ['nothing'], 'cannot read' ],
		[ [ write_file(scratch_path('junk'), 'junk') ], 'cannot be used' ],
		[ [ 'sqlite', 'pth=x' ], 'no setting "pth"' ],
		[ [ 'sqlite', '--reader' ], 'has no reader' ],
		[ [ 'jsonl', 'format=xml' ], 'debezium' ],
		[ ['postgres'], 'url' ],
		[ [ 'postgres', 'postgresql://cdc:hunter2@db/x?a=b' ], 'KEY=VALUE' ],
	) {
		my $kit = spawn_kit($case->[0])->finish;
		exits $kit, 2, "@{ $case->[0] } is refused";
		like $kit->output, qr/\A(?!.*hunter2).*\Q$case->[1]\E/s, 'with the cause';
	}
};

done_testing;
