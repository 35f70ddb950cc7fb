# needs: perl
perl - <<'END'
use strict;
my %groups;
push @{ $groups{ $_ % 50 } }, "item$_" for 1 .. 30000;
my $text = join ' ', map { @{ $groups{$_} } } sort { $a <=> $b } keys %groups;
my $changes = $text =~ s/item(\d*7)\b/<$1>/g;
printf "%d %d %d\n", length $text, $changes, unpack '%32C*', $text;
my $child = open(my $from, '-|') // die "fork: $!";
if (!$child) { print scalar reverse 'from a child'; exit }
print <$from>, "\n", eval { die "caught\n" } || $@;
END
