#!/usr/bin/perl
# docs.t - the generated page says what the planner and the plugins do
use v5.36;
use lib 't/lib';
use File::Basename qw(basename);
use Test::More;
use Test::Instar;
use Test::Instar::Process;

my $build = $ENV{INSTAR_BUILD} // 'build';
my @libraries = map { "$build/plugins/" . basename($_) . '.so' } sort glob 'plugins/*';
my @missing = grep { !-e } @libraries;
plan skip_all => "not built: @missing" if @missing;

my $tool = Test::Instar::Process->run([ "$build/t/tools/support_table", @libraries ]);
exits $tool, 0, 'the page is generated';
is_deeply [ split /^/, read_file('docs/support.md') ], [ split /^/, $tool->stdout ], 'docs/support.md is current'
	or diag 'Run: make docs';

done_testing;
