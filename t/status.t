#!/usr/bin/perl
# status.t - status on a terminal and with --watch, and the reports while the service is down
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Cpanel::JSON::XS qw(decode_json);
use File::Find qw(find);
use List::Util qw(max uniq);

my $COLOUR = qr/\e\[\d+m/;

sub on_terminal ($shop, $words, %env) {
	my $service = $shop->service;
	%env = (TERM => 'xterm', NO_COLOR => '', SHELL => '/bin/sh', INSTAR => $service->built('instar'), %env);
	my $line = qq{stty cols 72 rows 40; exec "\$INSTAR" $words};
	return Test::Instar::Process->spawn([ qw(script -qec), $line, '/dev/null' ], env => \%env, folder => $service->path);
}

sub frames ($watch) {
	return map { decode_json($_) } $watch->stdout =~ /^(.*)\n/mg;
}

scenario 'a halt, with the service up and down' => sub ($shop) {
	my $service = $shop->service;
	$service->env->{SHOP_URL} = $shop->source->url;
	$shop->add_sqlite('local', on_ddl => 'halt');
	$shop->start(url => '${SHOP_URL}');
	$shop->source->run(q{INSERT INTO orders VALUES (2, 'jam', 1)}, 'ALTER TABLE orders ADD note text');
	my $reason = $shop->rests('halted');

	my $plain = $shop->command('status')->stdout;
	like($plain, qr/^shop: halted, journal [\d.]+ k?B of 10 GB/, 'status starts with the pipeline');
	like($plain, qr/^ +target local +halted +\S+s +2 /m, 'and has a row for each target');
	unlike($plain, $COLOUR, 'a pipe gets no colour');
	like(on_terminal($shop, 'status')->finish->stdout, qr/\e\[31mhalted/, 'a terminal does');
	my $wrapped = on_terminal($shop, 'status', NO_COLOR => 1)->finish->stdout =~ tr/\r//dr;
	unlike($wrapped, $COLOUR, 'unless NO_COLOR is set');
	cmp_ok(max(map { length } split /\n/, $wrapped =~ s/.*?\n\n//sr), '<=', 72, 'the reason fits the terminal');
	mentions($wrapped =~ s/\s+/ /gr, [$reason], 'and is whole');

	my @questions = (['mon'], ['history'], [qw(schema orders)]);
	my @answers = map { $shop->report(@$_) } @questions;
	$service->stop;
	$service->config->{log_file} = 'missing/log';
	$service->write_config;
	exits($service->command('run'), 1, 'a start may fail meanwhile');
	delete $service->env->{SHOP_URL};
	my $owner = $> || getpwnam 'nobody';
	find({ wanted => sub { chown $owner, -1, $_ }, no_chdir => 1 }, $service->path('state'));
	is_deeply([ map { $shop->report(@$_) } @questions ], \@answers, 'mon, history and schema need no service');
	mentions($shop->command('mon')->stderr, ['not running'], 'they say that there is none');
	my $down = $service->report('status');
	is_deeply([ $down->{service}, $down->{pipelines}{shop}->@{qw(state last_state reason)} ],
		[ { running => false }, 'stopped', 'halted', $reason ], 'status has the last halt');
	like($shop->command('status')->stdout, qr/\AThe service is down/, 'and says first that the service is down');
	is_deeply([ uniq map { (stat)[4] } $service->state_files ], [$owner], 'every file keeps its owner');
	exits($service->command('mon', 'depot'), 2, 'an unknown pipeline is refused');
	exits($shop->command('resume'), 1, 'a command that acts still needs the service');
};

scenario '--watch, through kill -9' => sub ($shop) {
	my $service = $shop->service;
	$shop->add_sqlite('local');
	$shop->start;
	exits($service->command('status', 'depot', '--watch'), 2, 'an unknown pipeline is refused');
	my $json = $service->spawn_command(qw(status --watch --json));
	my $text = $service->spawn_command(qw(status --watch));
	my $screen = on_terminal($shop, 'status --watch');
	my $latest = sub { (frames($json))[-1] };
	poll_until('a frame is shown', $latest);
	ok(holds_soon(sub {
		$shop->source->run('UPDATE orders SET quantity = quantity + 1');
		$latest->()->{pipelines}{shop}{targets}{local}{rows_per_second} && $text->stdout =~ m{ROWS/S};
	}), 'it shows rates');
	ok(holds_soon(sub { $screen->stdout =~ /(\e\[H.*running.*){2}/s }), 'a terminal is drawn over');
	unlike($text->stdout, qr/\e/, 'a pipe gets one frame after another');

	$shop->catch_up;
	my $rows = $shop->report('mon')->{targets}{local}{rows};
	my $frames = frames($json);
	poll_until('the notes have been saved', sub { frames($json) > $frames + 2 });
	$service->crash;
	is($shop->report('mon')->{targets}{local}{rows}, $rows, 'the counters are there after kill -9');
	unlike($shop->command('status')->stdout =~ s/\(was running//r, qr/running/, 'nothing looks running');
	ok(holds_soon(sub { !$latest->()->{service}{running} }), '--watch shows that the service is down');
	$service->start;
	ok(holds_soon(sub { $latest->()->{service}{running} }), 'and goes on with the next');
	$_->abort for $json, $text, $screen;
};

scenario 'a copy under way' => sub ($shop) {
	$shop->add_sqlite('local');
	$shop->start;
	$shop->source->run('BEGIN', 'LOCK orders');
	$shop->command('resync')->must_succeed;
	ok(holds_soon(sub { $shop->command('status')->stdout =~ /^  copy public\.orders .*0 rows .*locked/m }),
		'status lists it, and says what it waits for');
	$shop->source->run('COMMIT');
	ok(holds_soon(sub { !$shop->status->{source}{copies}->@* }), 'until it ends');
};

done_testing;
