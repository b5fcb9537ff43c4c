# Test::Instar::ServedDatabase - a database that lies in a server, and is reached as some user
package Test::Instar::ServedDatabase;

use v5.36;
use parent 'Test::Instar::Database';

sub new ($class, $server, $name, %option) {
	return bless { server => $server, name => $name, label => $name, user => 'admin', %option }, $class;
}

# Another connection, perhaps as another user.
sub session ($self, $user = $self->{user}) {
	return ref($self)->new($self->{server}, $self->{name}, label => $self->{label}, user => $user);
}

sub server ($self) {
	return $self->{server};
}

sub engine ($self) {
	return $self->{server}->engine;
}

sub name ($self) {
	return $self->{name};
}

1;
