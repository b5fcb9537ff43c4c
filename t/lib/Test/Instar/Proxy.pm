# Test::Instar::Proxy - a network that fails on command, between a service and a server that the test has started
#
#   my $proxy = Test::Instar::Proxy->before_target($shop, $target);    # or before_source($shop)
#   $shop->start;
#   $proxy->swallow_all;
#   ...
#   $proxy->heal;
#
# The test's own sessions go around it. Each command has taken effect when it returns.
package Test::Instar::Proxy;

use v5.36;
use Carp qw(croak);
use File::Spec;
use IO::Socket::INET;

use Test::Instar::Poll qw(poll_until);
use Test::Instar::Process;

my $PROGRAM = File::Spec->rel2abs('t/tools/proxy');

sub new ($class, $server) {
	my $process = Test::Instar::Process->spawn([ $^X, $PROGRAM, $server->port ]);
	my ($port, $control_port) =
		split ' ', poll_until('the proxy listens', sub { ($process->stdout =~ /\A(\d+\n\d+)\n/)[0] });
	my $control = IO::Socket::INET->new("127.0.0.1:$control_port") or croak "cannot reach the proxy: $!";

	# The process ends when this socket closes.
	return bless { process => $process, port => $port, control => $control }, $class;
}

# These two take effect at the service's next start.
sub before_source ($class, $pipeline) {
	my $self = $class->new($pipeline->source->server);
	$pipeline->configure_source(url => $self->url_of($pipeline->source));
	return $self;
}

sub before_target ($class, $pipeline, $target) {
	my $self = $class->new($target->server);
	$pipeline->configure_targets([$target], url => $self->url_of($target));
	return $self;
}

# Without TLS, so that a COMMIT can be told.
sub url_of ($self, $database) {
	my $plain = $database->engine eq 'postgres' ? 'sslmode=disable' : 'ssl-mode=disabled';
	return ($database->url =~ s{:\d+/}{:$self->{port}/}r) . "?$plain";
}

sub _command ($self, $line) {
	$self->{control}->say($line);
	return split ' ', $self->{control}->getline // croak 'the proxy has ended: ' . $self->{process}->output;
}

# Closes every connection, at both ends.
sub cut ($self) {
	$self->_command('cut');
	return;
}

# The open connections stay open and pass nothing, not even that one end has closed. New ones work.
sub swallow_open ($self) {
	$self->_command($_) for 'swallow_open', 'swallow_new 0';
	return;
}

# Likewise, but only those that carry a source's log.
sub swallow_stream ($self) {
	$self->_command('swallow_stream');
	return;
}

# Likewise, but only the next on which the client sends this word, once the server has got it.
sub swallow_at ($self, $word) {
	$self->_command("swallow_at $word");
	return;
}

# As swallow_open(), and new connections are accepted and then pass nothing.
sub swallow_all ($self) {
	$self->_command($_) for 'swallow_new 1', 'swallow_open';
	return;
}

# In each direction of each connection.
sub slow ($self, $bytes_a_second) {
	$self->_command("slow $bytes_a_second");
	return;
}

# The server gets the next COMMIT, and its answer is lost. That connection is then 'cut' or 'swallowed'.
sub lose_next_commit ($self, $way = 'cut') {
	$self->_command("lose_commit $way");
	return;
}

sub lost_commits ($self) {
	return ($self->_command('count'))[0];
}

# That have been opened so far.
sub connections ($self) {
	return ($self->_command('count'))[1];
}

# Ends every fault. Swallowed connections go on where they were, but one that has lost an answer is cut.
sub heal ($self) {
	$self->_command('heal');
	return;
}

1;
