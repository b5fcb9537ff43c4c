#!/usr/bin/perl
# logging.t - the log's levels, forms and places, and what a service manager is told
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Cpanel::JSON::XS qw(decode_json);
use Fcntl qw(O_NONBLOCK O_RDONLY);
use IO::Socket::UNIX;
use POSIX qw(mkfifo);
use Socket qw(MSG_DONTWAIT SOCK_DGRAM);

# Returns code that gives all the datagrams that have come so far, one a line.
sub receiver ($address) {
	my $socket = IO::Socket::UNIX->new(Type => SOCK_DGRAM, Local => $address) or die "cannot bind: $!\n";
	my $all = '';
	return sub {
		my $datagram;
		$all .= "$datagram\n" while defined recv $socket, $datagram, 65_536, MSG_DONTWAIT;
		return $all;
	};
}

sub comes ($text, $pattern, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	holds_soon(sub { $text->() =~ $pattern });
	return like($text->(), $pattern, $name);
}

sub reload ($service, %settings) {
	$service->config->@{ keys %settings } = values %settings;
	$service->write_config;
	return $service->command('reload');
}

scenario 'a file, as JSON' => sub ($shop) {
	my $service = $shop->service;
	my $path = $service->path('instar.log');
	my $file = sub { read_file($path) };
	$service->config->@{qw(log_file log_format log_level)} = qw(instar.log json debug);
	$shop->add_sqlite('local', on_ddl => 'halt');
	$shop->start;
	$shop->source->run(qq{ALTER TABLE orders ADD "a\n""\\" text});
	$shop->rests('halted');
	my @entries = map { decode_json($_) } split /\n/, $file->();
	my ($halt) = grep { $_->{level} eq 'error' } @entries;
	is_deeply([ sort keys %$halt ], [qw(level message pipeline time)], 'each line is an object');
	mentions($halt->{message}, ['public.orders'], 'a halt is an error, with its reason');
	ok(scalar(grep { $_->{level} eq 'debug' } @entries), 'debug lines are there when asked for');
	is($service->log_text, '', 'nothing goes to stderr');

	rename $path, "$path.1" or die "cannot rename: $!\n";
	exits(reload($service, log_level => 'loud'), 2, 'a wrong level is refused');
	like($file->(), qr/not reloaded/, 'even that reload opens the file again');
	mentions(reload($service, log_level => 'Warning', log_file => 'missing/log')->stderr, ['log_file'],
		'a file that cannot be opened fails the reload');
	reload($service, log_file => 'other.log', log_format => 'text')->must_succeed;
	$shop->command('resume');
	like(read_file($service->path('other.log')), qr/\A(\S+Z error: shop: .*\n)+\z/, 'file, form and level change');
};

scenario 'syslog' => sub ($shop) {
	my $service = $shop->service;
	$service->config->@{qw(syslog syslog_socket syslog_facility)} = qw(true syslog.sock local3);
	$shop->add_feed;
	$shop->start;
	mentions($service->log_text, ['syslog_socket'], 'stderr says that nobody listens yet');
	my $syslog = receiver($service->path('syslog.sock'));
	my $pid = $service->process->pid;
	my $time = qr/\w+ [ \d]\d [\d:]{8}/;
	comes($syslog, qr/^<158>$time instar\[$pid\]: info: shop: running$/m,
		'lines wait for the daemon, and have facility and priority');
	unlike($service->log_text, qr/running/, 'stderr does not get them too');
};

scenario 'nobody reads stderr' => sub ($shop) {
	my $service = $shop->service;
	mkfifo($service->path('log'), oct 600) or die "cannot make a pipe: $!\n";
	sysopen my $pipe, $service->path('log'), O_RDONLY | O_NONBLOCK or die "cannot open the pipe: $!\n";
	my $local = $shop->add_sqlite('local');
	$shop->start;
	unlink $service->path('log');

	# Each of these logs 8 kB.
	my $socket = IO::Socket::UNIX->new($service->path('state/admin.sock'));
	$shop->command('stop')->must_succeed;
	for (1 .. 150) {
		print {$socket} 'exclude shop ', 'x' x 8000, "*\n";
		readline $socket;
	}
	$shop->command('start')->must_succeed;
	$shop->replicate('DELETE FROM orders');
	is_replica($shop->source, $local, 'replication goes on');
	my $read = '';
	ok(holds_soon(sub { sysread $pipe, $read, 65_536, length $read; $read =~ /\d+ lines were dropped/ }),
		'the log says what it has missed, once it is read');
	close $pipe;
};

scenario 'a service manager' => sub ($shop) {
	my $service = $shop->service;
	my $name = 'instar-test-' . $service->path =~ tr{/}{-}r;
	my $manager = receiver("\0$name");
	$service->env->@{qw(NOTIFY_SOCKET WATCHDOG_USEC)} = ("\@$name", 600_000);
	$service->env->{INSTAR_LOG_FILE} = $service->path('own.log');
	$shop->add_feed;
	$service->start;
	comes($manager, qr/^READY=1$/m, 'it is told that the service is ready');
	ok($service->report('status')->{service}{running}, 'which then answers');
	comes($manager, qr/^STATUS=Pipelines: 1 running$/m, 'it is told how the pipelines stand');
	comes($manager, qr/^WATCHDOG=1$/m, 'its watchdog is fed');
	my $inherited = read_file('/proc/' . $shop->worker_pid('feed') . '/environ');
	ok($inherited =~ /INSTAR_LOG_FILE/ && $inherited !~ /NOTIFY_SOCKET|WATCHDOG/, 'no worker can speak for it');
	reload($service, pipelines => 'none');
	comes($manager, qr/^RELOADING=1\nMONOTONIC_USEC=\d+$ .* ^READY=1$/msx, 'a reload ends in READY, also if it fails');
	$manager->();
	$service->stop;
	comes($manager, qr/^STOPPING=1$/m, 'it is told of the stop');
	like(read_file($service->path('own.log')), qr/info: stopped$/, 'INSTAR_LOG_FILE is the default of log_file');
};

done_testing;
