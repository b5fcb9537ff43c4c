# Test::Instar::Disk - put a service's files on the disk of t/faults/disk.c, and make that fail
#
# What the test itself writes there counts as synced only after the next power cut.
package Test::Instar::Disk;

use v5.36;
use autodie qw(link mkdir rename);
use Cwd qw(realpath);
use File::Basename qw(basename);
use File::Find qw(find);
use File::Path qw(remove_tree);
use List::Util qw(min sum0 uniq);

use Test::Instar::Feed;
use Test::Instar::Poll qw(poll_until);
use Test::Instar::Scratch qw(read_file write_file);
use Test::Instar::SqliteDatabase;

my $SECTOR = 512;
my @RECORDS = qw(synced drafts dirty pinned names);

sub new ($class, $service) {
	my $self = bless { service => $service, root => realpath($service->path) . '/disk' }, $class;
	mkdir $_ for $self->{root}, $self->path;
	$service->use_faulty_build;
	$service->env->{INSTAR_DISK} = $self->{root};
	$service->config->{state_dir} = $self->path('state');
	$self->_take_all_as_synced;
	return $self;
}

sub path ($self, @names) {
	return join '/', $self->{root}, 'files', @names;
}

# Adds the targets "sqlite" and "feed" on this disk.
sub add_targets ($self, $shop) {
	return [
		$shop->add_target(Test::Instar::SqliteDatabase->new($self->path('shop.db'), 'sqlite')),
		$shop->add_target(Test::Instar::Feed->new($self->path('shop.jsonl'), 'feed')),
	];
}

sub _inode ($path) {
	return (stat $path)[1] // 0;
}

sub _folders ($self) {
	my @folders;
	find({ wanted => sub { push @folders, $_ if -d }, no_chdir => 1 }, $self->path);
	return @folders;
}

sub _files_in (@folders) {
	return grep { -f } map { glob "$_/*" } @folders;
}

sub _synced_names ($self, $folder) {
	return "$self->{root}/names/" . _inode($folder);
}

sub _take_all_as_synced ($self) {
	remove_tree(map { "$self->{root}/$_" } @RECORDS);
	mkdir "$self->{root}/$_" for @RECORDS;
	for my $folder ($self->_folders) {
		mkdir $self->_synced_names($folder);
		link $_, $self->_synced_names($folder) . '/' . basename($_) for _files_in($folder);
	}
	return;
}

sub used ($self) {
	return sum0 map { -s || 0 } _files_in($self->_folders);
}

sub _order ($self, $name, $text) {
	rename write_file("$self->{root}/order", $text), "$self->{root}/$name";
	return;
}

# Leaves so many bytes free, under a limit that can be seen ahead ('capacity') or that cannot ('quota').
sub fill ($self, $limit, $room) {
	return $self->_order($limit => $self->used + $room);
}

sub make_room ($self) {
	unlink map { "$self->{root}/$_" } qw(capacity quota);
	return;
}

# Runs the work until a sync of a file with that in its path has failed ('fail'), or hangs ('stall').
sub strike_sync ($self, $how, $file, $work) {
	unlink "$self->{root}/struck";
	$self->_order($how, $file);
	poll_until("$file is synced", sub {
		return 1 if -e "$self->{root}/struck";
		$work->();
		return 0;
	});
	return;
}

sub _torn ($old, $new) {
	my $grown = length $new > length $old ? length($old) + int rand(length($new) - length $old) : length $old;
	my $length = (length $old, length $new, length $new, $grown)[ rand 4 ];
	my $bytes = pack "a$length", $old;
	for (my $at = 0; $at < min($length, length $new); $at += $SECTOR) {
		my $sector = substr $new, $at, min($SECTOR, $length - $at);
		substr $bytes, $at, length $sector, $sector if rand() < 0.8;
	}
	return $bytes;
}

sub _lose_names ($self, $folder, $tears) {
	my $synced = $self->_synced_names($folder);
	for my $name (uniq map { basename($_) } _files_in($folder, $synced)) {
		next if _inode("$folder/$name") == _inode("$synced/$name") || ($tears && rand() < 0.5);
		unlink "$folder/$name";
		link "$synced/$name", "$folder/$name" if -e "$synced/$name";
	}
	return;
}

# Kills the service. What was not synced then vanishes ('vanish'), or some of its sectors and names do ('tear').
sub cut_power ($self, $how) {
	my $tears = $how eq 'tear';
	$self->{service}->crash;
	poll_until('no worker is left', sub { !$self->{service}->has_processes });
	$self->_lose_names($_, $tears) for $self->_folders;
	for my $file (_files_in($self->_folders)) {
		my $synced = "$self->{root}/synced/" . _inode($file);
		next if !-e $synced;
		write_file($file, $tears ? _torn(read_file($synced), read_file($file)) : read_file($synced));
	}
	return $self->_take_all_as_synced;
}

1;
