# Indexes the words of a file by line, and prints the most frequent.
my %lines;
while (<>) {
    push @{ $lines{ lc $_ } }, $. for /\w+/g;
}
my @words = sort { @{ $lines{$b} } <=> @{ $lines{$a} } or $a cmp $b } keys %lines;
print "$_ ", scalar @{ $lines{$_} }, "\n" for @words[ 0 .. 9 ];
