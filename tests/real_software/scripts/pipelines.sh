# needs: awk sed sort gzip tar xargs find
seq 20000 | awk '{ print $1 % 97, $1 }' | sort -n | sed 's/ .*//' | uniq -c | tee counts | tail -3
declare -A total
while read -r count rest; do
    total[$((rest % 3))]=$((${total[$((rest % 3))]:-0} + count))
done <counts
echo "${total[0]} ${total[1]} ${total[2]}"
tar cz counts | gzip -d | tar xO | cmp - <(cat counts)
find . -type f -print0 | xargs -0 grep -c 1
(yes || echo "yes ended with $?" >&2) | head -2
