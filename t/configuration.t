#!/usr/bin/perl
# configuration.t - a wrong configuration is refused with its file and line; a right one is read as documented
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $SOUND = <<~'YAML';
	state_dir: state
	pipelines:
	  shop:
	    journal_limit: 10GB
	    source:
	      plugin: postgres
	      url: ${SHOP_URL}
	      on_ddl: process
	      snapshot: true
	    targets:
	      local:
	        plugin: sqlite
	        path: local.db
	        evolution: mirror
	        commit_interval: 0s
	YAML

# What is wrong, the line that is replaced, its replacement, and words that the message must hold.
my @MISTAKES = (
	[ 'a misspelt key', 8, 'on_dll: process', qw(on_dll on_ddl) ],
	[ 'a misspelt value', 14, 'evolution: miror', qw(miror mirror) ],
	[ 'a misspelt plugin', 12, 'plugin: sqlit', qw(sqlite) ],
	[ 'a policy that only sources have', 14, 'on_ddl: quiesce', qw(quiesce) ],
	[ 'a word for a boolean', 9, 'snapshot: perhaps', qw(perhaps) ],
	[ 'a size without a number', 4, 'journal_limit: plenty', qw(plenty) ],
	[ 'a journal below the least size', 4, 'journal_limit: 10KB', qw(1MB) ],
	[ 'a duration without a number', 15, 'commit_interval: often', qw(often) ],
	[ 'a list for a single value', 13, 'path: [a.db, b.db]', qw(path) ],
	[ 'a key given twice', 15, 'evolution: basic', qw(evolution) ],
	[ 'an unset variable', 13, 'path: ${INSTAR_TEST_UNSET}', qw(INSTAR_TEST_UNSET) ],
	[ 'a plugin that cannot read', 6, 'plugin: jsonl', qw(jsonl) ],
	[ 'broken YAML', 8, 'on_ddl: process: halt' ],
);

sub run_with ($shop, $yaml) {
	$shop->service->env->{SHOP_URL} = $shop->source->url;
	write_file($shop->service->path('instar.yaml'), $yaml);
	return $shop->service->spawn_command('run');
}

scenario 'mistakes on one line' => sub ($shop) {
	for my $mistake (@MISTAKES) {
		my ($name, $line, $replacement, @words) = @$mistake;
		my @lines = split /^/, $SOUND;
		$lines[ $line - 1 ] =~ s/\S.*/$replacement/;
		my $run = run_with($shop, join '', @lines)->finish;
		exits($run, 2, "$name exits 2");
		mentions($run->stderr, [ "instar.yaml:$line:", @words ], "$name is explained at its line");
	}
	is($shop->source->value('SELECT count(*) FROM pg_publication'), 0, 'the source is untouched');
};

scenario 'missing parts' => sub ($shop) {
	for my $key (qw(state_dir url path)) {
		my $run = run_with($shop, $SOUND =~ s/^ *$key:.*\n//mr)->finish;
		exits($run, 2, "$key is required");
		like($run->stderr, qr/instar\.yaml:\d+:.*$key/, "the missing $key is named");
	}
	exits(run_with($shop, '')->finish, 2, 'an empty file is refused');
	unlink $shop->service->path('instar.yaml');
	my $run = $shop->service->command('run');
	exits($run, 2, 'a missing file is refused');
	mentions($run->stderr, ['instar.yaml'], 'the missing file is named');
};

scenario 'a sound file' => sub ($shop) {
	my $service = $shop->service;
	my $run = run_with($shop, $SOUND);
	exits($shop->spawn_wait->finish, 0, 'a URL from the environment reaches the source');
	is_replica($shop->source, Test::Instar::SqliteDatabase->new($service->path('local.db'), 'local'),
		'a relative path starts at the configuration file');
	is(sprintf('%o', (stat $service->path('state'))[2] & oct 777), 700, 'the state folder is private');
	$run->signal('TERM')->finish;
};

done_testing;
