#!/usr/bin/perl
# admin-socket.t - the line protocol of admin.sock
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Cpanel::JSON::XS qw(decode_json);
use IO::Socket::UNIX;
use Socket qw(SHUT_WR SOL_SOCKET SO_RCVTIMEO);
use Test::Instar::Poll qw(deadline_seconds);

sub connect_to ($shop) {
	my $socket = IO::Socket::UNIX->new(Peer => $shop->service->path('state/admin.sock'))
		or die "cannot connect to the admin socket: $!\n";
	setsockopt $socket, SOL_SOCKET, SO_RCVTIMEO, pack('l!l!', deadline_seconds(), 0);
	return $socket;
}

# All that the service says before it closes the connection.
sub converse ($shop, $request, $socket = connect_to($shop)) {
	local $SIG{PIPE} = 'IGNORE';
	print {$socket} $request;
	shutdown $socket, SHUT_WR;
	my $reply = '';
	1 while sysread $socket, $reply, 65_536, length $reply;
	die "the service did not close the connection\n" if $!{EAGAIN};
	return $reply;
}

sub endings ($reply) {
	return [ $reply =~ /^(OK$|ERR \d)/mg ];
}

scenario 'requests and replies' => sub ($shop) {
	$shop->add_feed;
	$shop->start;
	is(sprintf('%o', (stat $shop->service->path('state/admin.sock'))[2] & oct 777), 600, 'the socket is private');
	my ($json) = converse($shop, "status --json\n") =~ /\A(.*)^OK\n\z/ms;
	is(decode_json($json)->{pipelines}{shop}{state}, 'running', 'a reply is the report and a line OK');
	is_deeply(endings(converse($shop, "mon shop\r\n")), ['OK'], 'a line may end in CRLF');
	like(converse($shop, "dance\n"), qr/^ERR 2 .*dance/m, 'an unknown command gets its status and a message');
	is_deeply(endings(converse($shop, "wait shop\ndance\nstatus\n")), [ 'OK', 'ERR 2', 'OK' ],
		'requests are answered in order, also behind one that takes time');
};

scenario 'clients that misbehave' => sub ($shop) {
	$shop->add_feed;
	$shop->start;
	my $hesitant = connect_to($shop);
	print {$hesitant} 'sta';
	is_deeply(endings(converse($shop, "status\n")), ['OK'], 'half a request holds nobody else up');
	is_deeply(endings(converse($shop, "tus\n", $hesitant)), ['OK'], 'a request may arrive in pieces');
	unlike(converse($shop, "\x01\xff\xfe\n"), qr/^OK$/m, 'bytes that are no text are refused');
	unlike(converse($shop, 'x' x 1_000_000), qr/^OK$/m, 'an endless line is refused');
	print { connect_to($shop) } "wait shop\n";
	exits($shop->spawn_wait->finish, 0, 'the service outlives them, and a client that leaves before its reply');
};

scenario 'crowds' => sub ($shop) {
	my $local = $shop->add_sqlite('local');
	$shop->start;
	my @idle = map { connect_to($shop) } 1 .. 600;
	exits($shop->command('status'), 0, 'idle connections lock nobody out');

	my ($flood, $deaf) = map { connect_to($shop) } 1 .. 2;
	print {$deaf} "help\n" x 3000;
	print {$flood} "stop nothing\n" x 100, "stop shop\n";
	is_deeply(endings(converse($shop, '', $flood)), [ ('ERR 2') x 100, 'OK' ],
		'a client that reads no answers holds nobody up, and a flood is answered in order');
	$shop->command('start')->must_succeed;

	$shop->catch_up;
	my $writer = $shop->worker_pid('local');
	kill 'STOP', $writer;
	$shop->source->run('DELETE FROM orders');
	my @waiting = map { connect_to($shop) } 1 .. 200;
	print {$_} "wait shop\n" for @waiting;
	like(converse($shop, '', $waiting[-1]), qr/^ERR 1 too many/, 'commands that wait do not get every place');
	exits($shop->command('status'), 0, 'so that an operator still has one');
	kill 'CONT', $writer;
	is(converse($shop, '', $waiting[0]), "OK\n", 'those that have one are answered');
};

scenario 'no descriptors are left' => sub ($shop) {
	$shop->add_feed;
	$shop->start;
	my $pid = $shop->service->process->pid;
	my $allow = sub ($count) {
		Test::Instar::Process->run([ 'prlimit', "--pid=$pid", "--nofile=$count:" ])->must_succeed;
	};
	my $naps = sub { (read_file("/proc/$pid/status") =~ /^voluntary_ctxt_switches:\s*(\d+)/m)[0] };
	$allow->(3);
	my $client = connect_to($shop);
	my $before = $naps->();
	ok(holds_soon(sub { $naps->() > $before + 10 }, 5), 'the service sleeps between its tries');
	$allow->(64);
	is_deeply(endings(converse($shop, "status\n", $client)), ['OK'], 'the client is served once there are some');
	my @idle = map { connect_to($shop) } 1 .. 50;
	exits($shop->command('status'), 0, 'idle clients give theirs up');
};

done_testing;
