# Bench::Instar - instar as one of the runners in a race
#
# Every runner has new(SOURCE, TARGET SERVER), target(), start(), catch_up(), stop() and discard().
package Bench::Instar;

use v5.36;
use parent 'Test::Instar::Pipeline';

sub new ($class, $source, $server) {
	my $self = $class->SUPER::new(source => $source);
	$self->add_database($server, 'instar');
	return $self;
}

sub target ($self, $name = 'instar') {
	return $self->SUPER::target($name);
}

sub start ($self) {
	return $self->service->start;
}

sub stop ($self) {
	return $self->service->stop;
}

1;
