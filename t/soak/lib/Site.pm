# Site - a pipeline of the soak, with its traffic and the means to harm it
package Site;

use v5.36;

use Test::Instar::Bank;
use Test::Instar::Disk;
use Test::Instar::FaultPoints;
use Test::Instar::MysqlServer;
use Test::Instar::Pipeline;
use Test::Instar::PostgresServer;
use Test::Instar::Proxy;

my $STOCK_ROWS = 50;
my $KEPT_ENTRIES = 100;

sub _new ($class, $shop, %parts) {
	my $bank = Test::Instar::Bank->new($shop->source);
	my $self = bless { shop => $shop, bank => $bank, points => Test::Instar::FaultPoints->new($shop), %parts }, $class;
	$shop->service->env->{INSTAR_CHUNK_ROWS} = 20;
	$shop->configure(journal_limit => '1MB');
	$shop->configure_source(exclude => ['unseen']);
	$self->_replace_stock;
	return $self;
}

sub behind_proxies ($class) {
	my $shop = Test::Instar::Pipeline->new;
	my @served = map { $shop->add_database($_, $_->engine) } Test::Instar::PostgresServer->new,
		map { Test::Instar::MysqlServer->new($_) } Test::Instar::MysqlServer->engines;
	my %proxies = map { $_->label => Test::Instar::Proxy->before_target($shop, $_) } @served;
	$proxies{source} = Test::Instar::Proxy->before_source($shop);
	$shop->add_sqlite('sqlite');
	$shop->add_feed;
	$shop->configure(stall_timeout => '3s');
	return $class->_new($shop, proxies => \%proxies);
}

sub beside ($class, $other) {
	my $shop = $other->shop->add_sibling('calm');
	$shop->add_sql_targets;
	$shop->add_database(Test::Instar::MysqlServer->shared('mariadb'), 'mariadb');
	$shop->add_feed;
	return $class->_new($shop);
}

sub on_faulty_disk ($class) {
	my $shop = Test::Instar::Pipeline->new(server => Test::Instar::MysqlServer->shared('mariadb'));
	my $disk = Test::Instar::Disk->new($shop->service);
	$disk->add_targets($shop);
	$shop->configure(stall_timeout => '3s');
	return $class->_new($shop, disk => $disk);
}

sub shop ($self) {
	return $self->{shop};
}

sub bank ($self) {
	return $self->{bank};
}

sub points ($self) {
	return $self->{points};
}

sub disk ($self) {
	return $self->{disk};
}

sub proxies ($self) {
	return $self->{proxies};
}

# A table that comes with its rows, and so is copied.
sub _replace_stock ($self) {
	$self->shop->source->run(
		'DROP TABLE IF EXISTS stock',
		'CREATE TABLE unseen (id integer PRIMARY KEY, a integer, b integer, spare integer)',
		'INSERT INTO unseen VALUES ' . join(', ', map { "($_, $_, 0, 0)" } 1 .. $STOCK_ROWS),
		'ALTER TABLE unseen RENAME TO stock');
	return;
}

sub migrate ($self) {
	my @scripts = (
		[ map { "RENAME COLUMN $_" } 'a TO c', 'b TO a', 'c TO b' ],
		[ 'DROP COLUMN spare', 'ADD spare integer DEFAULT ' . $self->bank->entries ],
	);
	return $self->_replace_stock if rand() < 0.3;
	$self->shop->source->run(map { "ALTER TABLE stock $_" } $scripts[ rand @scripts ]->@*);
	return;
}

sub transfer ($self, $bytes = 10) {
	return $self->bank->transfer($bytes, 'UPDATE stock SET a = a + 1 WHERE id % 20 = ' . int rand 20);
}

sub work ($self) {
	$self->transfer(rand() < 0.1 ? 2000 : 10) for 0 .. rand 3;
	$self->migrate if rand() < 0.3;
	return;
}

# Waits for the targets, and returns what is wrong in them.
sub settle ($self) {
	$self->shop->source->run('DELETE FROM ledger WHERE id < ' . ($self->bank->entries - $KEPT_ENTRIES));
	$self->points->catch_up;
	return $self->bank->faults($self->shop->targets);
}

1;
