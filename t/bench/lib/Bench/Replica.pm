# Bench::Replica - a MariaDB replica, as a runner
package Bench::Replica;

use v5.36;
use Carp qw(croak);

use Test::Instar::Poll qw(deadline_seconds);

# It replays the source's whole log, and so needs no first copy.
sub new ($class, $source, $server, $threads) {
	my $origin = $source->server;
	$server->run("SET GLOBAL slave_parallel_threads = $threads",
		"CHANGE MASTER TO master_host = '127.0.0.1', master_port = ${\ $origin->port}, master_user = 'admin',"
			. " master_password = '${\ $origin->password}', master_use_gtid = no");
	return bless { source => $source, server => $server }, $class;
}

sub target ($self) {
	return $self->{server}->database($self->{source}->name, 'replica');
}

sub start ($self) {
	return $self->{server}->run('START SLAVE');
}

sub catch_up ($self) {
	my ($end) = $self->{source}->query('SHOW MASTER STATUS');
	my $events = $self->{server}->database('mysql')
		->value('SELECT master_pos_wait(?, ?, ?)', $end->@[ 0, 1 ], deadline_seconds());
	croak 'the replica did not catch up' if ($events // -1) < 0;
	return;
}

sub stop ($self) {
	return $self->{server}->run('STOP SLAVE');
}

sub discard ($self) {
	return;
}

1;
