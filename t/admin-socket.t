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

done_testing;
