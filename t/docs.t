#!/usr/bin/perl
# docs.t - the generated pages say what the planner and the plugins do
use v5.36;
use lib 't/lib';
use File::Basename qw(basename);
use Test::More;
use Test::Instar;
use Test::Instar::Process;
use Test::Instar::Service;

my @libraries = map { Test::Instar::Service->built('plugins/' . basename($_) . '.so') } sort glob 'plugins/*';
my @missing = grep { !-e } @libraries;
plan skip_all => "not built: @missing" if @missing;

for my $page (qw(support types)) {
	my $tool = Test::Instar::Process->run([ Test::Instar::Service->built("t/tools/${page}_table"), @libraries ]);
	exits $tool, 0, "docs/$page.md is generated";
	is_deeply [ split /^/, read_file("docs/$page.md") ], [ split /^/, $tool->stdout ], 'and is current'
		or diag 'Run: make docs';
}

done_testing;
