#!/usr/bin/perl
# service.t - the life of the supervisor and its workers, and several pipelines in one service
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use List::Util qw(none uniq);

sub all_ended (@pids) {
	return none { Test::Instar::Process->parent_of($_) } @pids;
}

scenario 'SIGTERM' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->start;
	my @workers = $shop->worker_pids;
	is(scalar(uniq @workers), 3, 'the source and each target have a process of their own');
	$shop->source->run(q{INSERT INTO orders SELECT n, 'jam', n FROM generate_series(2, 5000) n});
	is($shop->service->process->signal('TERM')->finish->status, 0, 'the service exits 0 in the midst of work');
	ok(all_ended(@workers), 'it leaves no worker behind');
	$shop->start;
	is_replica($shop->source, $targets, 'the next start finishes the work');
};

scenario 'kill -9 of the supervisor alone' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	$shop->start;
	my @workers = $shop->worker_pids;
	$shop->service->process->signal('KILL')->finish;
	ok(holds_soon(sub { all_ended(@workers) }), 'the workers die with it');
	$shop->source->run('UPDATE orders SET quantity = 3');
	$shop->start;
	is_replica($shop->source, $targets, 'its stale socket and lock do not hinder the next start');
};

scenario 'one service for each state_dir' => sub ($shop) {
	my $feed = $shop->add_feed;
	$shop->start;
	my $rival = $shop->service->command('run');
	exits($rival, 1, 'a second service is refused');
	mentions($rival->stderr, [ $shop->service->path('state') ], 'it names the folder');
	$shop->replicate('DELETE FROM orders');
	is_deeply($feed->summary, [ 'SELECT 1', 'DELETE 1' ], 'the first goes on, and keeps its socket');
};

scenario 'pipelines on two databases' => sub ($shop) {
	my $depot = $shop->add_sibling('depot');
	$depot->source->run('CREATE TABLE shelves (id integer PRIMARY KEY)');
	my $shop_copy = $shop->add_sqlite('local');
	my $depot_copy = $depot->add_sqlite('local');
	$shop->start(on_ddl => 'halt');
	$depot->catch_up;
	is_replica($shop->source, $shop_copy, 'each target gets its own source');
	$shop->source->run('ALTER TABLE orders ADD note text');
	$shop->rests('halted');
	$depot->replicate('ALTER TABLE shelves ADD aisle text', q{INSERT INTO shelves VALUES (1, 'north')});
	is_replica($depot->source, $depot_copy, 'a halt of one pipeline does not stop the other');
};

scenario 'two pipelines on one database' => sub ($shop) {
	my $audit = $shop->add_sibling('audit', source => $shop->source);
	my $copy = $shop->add_postgres('replica');
	my $feed = $audit->add_feed;
	$shop->start;
	$audit->catch_up;
	$shop->replicate('ALTER TABLE orders ADD note text', q{INSERT INTO orders VALUES (2, 'jam', 1, 'gift')});
	$audit->catch_up;
	is_replica($shop->source, $copy, 'one follows the change');
	is_deeply($feed->summary, [ 'SELECT 1', 'AddColumn', 'INSERT 2' ], 'the other sees it too, once');
};

done_testing;
