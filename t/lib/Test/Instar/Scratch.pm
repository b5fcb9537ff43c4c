# Test::Instar::Scratch - folders and files that go when the test ends
package Test::Instar::Scratch;

use v5.36;
use autodie qw(chmod close mkdir open);
use Exporter qw(import);
use File::Temp qw(tempdir);

our @EXPORT_OK = qw(scratch_path scratch_folder read_file write_file);

# instar refuses a plugin that a group can write to, and tests build some.
umask(umask() | oct 22);

sub _create_root () {
	my $root = tempdir('instar-test-XXXXXX', TMPDIR => 1, CLEANUP => !$ENV{KEEP});
	say {*STDERR} "# keeping $root" if $ENV{KEEP};

	# Under root, PostgreSQL runs as another user, who must reach its own folder.
	chmod 0711, $root;
	return $root;
}

sub scratch_path ($purpose) {
	state $root = _create_root();
	state $serial = 0;
	$serial++;
	return "$root/$purpose-$serial";
}

sub scratch_folder ($purpose) {
	my $path = scratch_path($purpose);
	mkdir $path, 0700;
	return $path;
}

# The file's bytes; none if it is missing.
sub read_file ($path) {
	CORE::open(my $file, '<:raw', $path) or return '';
	local $/ = undef;
	my $bytes = <$file>;
	CORE::close($file);
	return $bytes // '';
}

sub write_file ($path, $bytes) {
	open my $file, '>:raw', $path;
	print {$file} $bytes;
	close $file;
	return $path;
}

1;
