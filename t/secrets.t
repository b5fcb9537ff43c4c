#!/usr/bin/perl
# secrets.t - a password shows nowhere
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

sub places_that_show ($shop, $password, @pids) {
	my $service = $shop->service;
	my @files = ($service->state_files, map { "/proc/$_/cmdline" } $service->process->pid, @pids);
	my %text = (
		'the log' => $service->log_text,
		'status' => $shop->command('status')->output,
		'status --json' => $shop->command('status', '--json')->output,
		map { $_ => read_file($_) } @files,
	);
	return [ grep { index($text{$_}, $password) >= 0 } sort keys %text ];
}

scenario 'a pipeline that works' => sub ($shop) {
	$shop->add_postgres('replica');
	$shop->start;
	$shop->replicate('ALTER TABLE orders ADD note text', q{UPDATE orders SET note = 'gift'});
	is_deeply(places_that_show($shop, $shop->source->server->password, $shop->worker_pids), [],
		'the password is in no log, status, state file or argument');
};

scenario 'a password that is refused' => sub ($shop) {
	$shop->add_feed;
	$shop->configure_source(url => $shop->source->url('sesame-7731'));
	$shop->service->start;
	ok($shop->retries_because(qr/password/), 'the failure is reported');
	is_deeply(places_that_show($shop, 'sesame-7731'), [], 'the report leaves the password out');
};

scenario 'a URL that cannot be parsed' => sub ($shop) {
	my $service = $shop->service;
	$shop->add_feed;
	$shop->configure_source(url => $shop->source->url('sesame%zz-7731'));
	$service->start;

	# It may be refused with the configuration, or at the first connection.
	poll_until('the URL is refused', sub {
		return !$service->is_running || $shop->command('status', '--json')->stdout =~ /retrying|halted/;
	});
	unlike($service->log_text . $shop->command('status')->output, qr/sesame/, 'the complaint does not quote it');
};

done_testing;
